"""`schema`: a JSON Schema of the rules file, made from the model of a rule."""

from __future__ import annotations

import json
import re
from argparse import Namespace
from collections.abc import Iterator

from ol_authoring._cli.console import Console
from ol_authoring._core.controls import CONTROLS, DAG_EVENTS, TYPES
from ol_authoring._core.policy import Controls
from ol_authoring._core.values import (
    EVERYTHING,
    MASKS,
    AllowList,
    ByteLimit,
    FieldExclusions,
    Flag,
    MaskList,
    RenameTable,
    Strings,
)
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules import validation
from ol_authoring._rules.scopes import BACKEND, HOOK, SCOPE_KEYS

Schema = dict[str, object]

#: An entry under "Attributes:" in a docstring, with the lines that continue it.
_ATTRIBUTE = re.compile(r"^( +)(\w+): (.+(?:\n\1 +.+)*)", re.MULTILINE)
_RENAMES_TO_LIFT = {"description": "The regexes of renames.", "type": "array", "items": {"type": "string"}}


def run(options: Namespace, console: Console) -> int:
    console.out.raw(json.dumps(of_rules_file(), indent=2) + "\n")
    return 0


def of_rules_file() -> Schema:
    """The schema, in draft 7. That is the latest that common editors fully support."""
    rule = validation.ADAPTER.json_schema()
    keys = rule["properties"]
    for name, description in _attributes_in(validation.WrittenRule).items():
        keys[name].update(title=name, description=description)
    # An editor offers only those keys that are listed as properties.
    keys["scope"]["properties"] = {
        name: {"description": f"{key.summary}.", "type": "string"} for name, key in SCOPE_KEYS.items()
    }
    keys["scope"]["allOf"] = list(_combinations())
    described = _attributes_in(Controls)
    keys["controls"]["properties"] = {
        name: {"description": described.get(name, name), **_values_of(value_type)}
        for name, value_type in TYPES.items()
    }
    lists = {**keys["controls"]["properties"], "rename_datasets": _RENAMES_TO_LIFT}
    keys["lifts"]["properties"] = {name: lists[name] for name in validation.LIFTABLE}
    rule.update(title="rule", description="An admin's rule.", allOf=list(_across_keys()))
    reference = {"$ref": "#/definitions/rule"}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "ol-authoring rules",
        "description": "A list of admin rules, or one rule alone.",
        "if": {"type": "object"},
        "then": reference,
        "else": {"type": "array", "items": reference},
        "definitions": {"rule": rule},
    }


def _attributes_in(documented: type) -> dict[str, str]:
    return {name: " ".join(text.split()) for _, name, text in _ATTRIBUTE.findall(documented.__doc__ or "")}


def _combinations() -> Iterator[Schema]:
    for name, key in SCOPE_KEYS.items():
        if key.needs:
            yield {"dependencies": {name: [key.needs]}}
        for other in key.excludes:
            yield {"not": {"required": [name, other]}}


def _values_of(value_type: object) -> Schema:
    """What an editor can check of a control's value."""
    text = {"type": "string", "minLength": 1}
    by_type: dict[type, Schema] = {
        Flag: {"type": "boolean"},
        AllowList: _kinds_or_paths((*KINDS, EVERYTHING)),
        FieldExclusions: _kinds_or_paths(KINDS[1:]),
        MaskList: {"type": "array", "items": {"enum": list(MASKS)}},
        Strings: {"type": "array", "items": text},
        RenameTable: {"type": "object", "propertyNames": text, "additionalProperties": text},
        ByteLimit: {"type": "integer", "minimum": 1},
    }
    return next((by_type[cls] for cls in type(value_type).__mro__ if cls in by_type), {})


def _kinds_or_paths(words: tuple[str, ...]) -> Schema:
    path = {"type": "string", "pattern": rf"^(\*|{'|'.join(EVENT.parts)})(\.[^.]+)*$"}
    return {"type": "array", "items": {"anyOf": [{"enum": list(words)}, path]}}


def _across_keys() -> Iterator[Schema]:
    """What an editor can check of how a rule's keys go together. pydantic knows each key alone."""
    lifts_any = _holding("lifts", {"minProperties": 1})
    yield {"anyOf": [_holding("controls", {"minProperties": 1}), lifts_any]}
    yield {"if": lifts_any, "then": _holding("exception", {"const": True})}
    yield {
        "if": _holding("subclasses", {"const": True}),
        "then": _holding("scope", {"required": ["operator"]}),
    }
    yield {
        "if": _holding("exception", {"const": True}),
        "then": _holding("description", {"pattern": r"\S"}),
    }
    for_tasks = [{"required": [name]} for name, key in SCOPE_KEYS.items() if key.tasks_only]
    yield {
        "if": _holding("scope", {"anyOf": for_tasks}),
        "then": {"properties": {"controls": {"not": {"required": [DAG_EVENTS]}}}},
    }
    for_a_hook = {
        "controls": {"propertyNames": {"enum": validation.HOOK_CONTROLS}},
        "exception": {"const": False},
    }
    yield {
        "if": _holding("scope", {"required": [HOOK]}),
        "then": {"properties": for_a_hook},
        "else": {"if": _holding("scope", {"required": [BACKEND]}), "then": _for_a_backend()},
    }


def _for_a_backend() -> Schema:
    """Each control must withhold more than its default."""
    values: dict[str, object] = {}
    for name, value_type in TYPES.items():
        if name in CONTROLS and CONTROLS[name].acts_on_building:
            values[name] = False
        elif isinstance(value_type, Flag):
            values[name] = {"const": value_type.strict}
        elif isinstance(value_type, AllowList):
            values[name] = {"not": {"contains": {"const": EVERYTHING}}}
        else:
            values[name] = {"minItems": 1, "minProperties": 1}
    return {"properties": {"controls": {"properties": values}, "exception": {"const": False}}}


def _holding(key: str, value: Schema) -> Schema:
    return {"required": [key], "properties": {key: value}}
