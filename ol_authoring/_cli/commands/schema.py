"""`schema`: a JSON Schema of the rules file, made from the tables of controls and scope keys."""

from __future__ import annotations

import json
import re
from argparse import Namespace
from collections.abc import Iterator

from ol_authoring._cli.console import Console
from ol_authoring._core.controls import CONTROLS, DAG_EVENTS, TYPES
from ol_authoring._core.policy import Controls
from ol_authoring._core.values import Flag, Strings
from ol_authoring._core.values.selections import EVERYTHING, AllowList, FieldExclusions
from ol_authoring._core.values.shaping import MASKS, ByteLimit, MaskList, RenameTable
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules.checking import MATCH_MODES
from ol_authoring._rules.expiry import ISO_DATE
from ol_authoring._rules.rule import FLOOR
from ol_authoring._rules.scopes import BACKEND, SCOPE_KEYS

Schema = dict[str, object]

#: An entry under "Attributes:" in a docstring, with the lines that continue it.
_ATTRIBUTE = re.compile(r"^( +)(\w+): (.+(?:\n\1 +.+)*)", re.MULTILINE)


def run(options: Namespace, console: Console) -> int:
    console.out.raw(json.dumps(of_rules_file(), indent=2) + "\n")
    return 0


def of_rules_file() -> Schema:
    """The schema, in draft 7. That is the latest that common editors fully support."""
    rule = {"$ref": "#/definitions/rule"}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "ol-authoring rules",
        "description": "A list of admin rules, or one rule alone.",
        "if": {"type": "object"},
        "then": rule,
        "else": {"type": "array", "items": rule},
        "definitions": {"rule": _rule()},
    }


def _rule() -> Schema:
    properties = {
        "scope": _scope(),
        "controls": _controls(),
        "match_mode": {
            "description": "With regex, each value of the scope must match a whole name.",
            "enum": MATCH_MODES,
        },
        "locked": {
            "description": f"With true, authors cannot change the controls. With {FLOOR}, only tighten them.",
            "enum": [True, False, FLOOR],
        },
        "subclasses": {"description": "Whether operator also matches a base class.", "type": "boolean"},
        "description": {"description": "Free text, shown wherever the rule is.", "type": "string"},
        "expires": {
            "description": "The last day on which the rule applies, in UTC, as YYYY-MM-DD.",
            "type": "string",
            "format": "date",
            "pattern": f"^{ISO_DATE}$",
        },
        "exception": {
            "description": "Whether its values replace those of less specific and earlier rules, lists too.",
            "type": "boolean",
        },
    }
    return {**_object(properties), "required": ["scope", "controls"], "allOf": list(_across_keys())}


def _scope() -> Schema:
    properties = {
        name: {"description": f"{key.summary}.", "type": "string"} for name, key in SCOPE_KEYS.items()
    }
    return {
        "description": "What the rule covers. Every key must match, and {} covers everything.",
        **_object(properties),
        "allOf": list(_combinations()),
    }


def _combinations() -> Iterator[Schema]:
    for name, key in SCOPE_KEYS.items():
        if key.needs:
            yield {"dependencies": {name: [key.needs]}}
        for other in key.excludes:
            yield {"not": {"required": [name, other]}}


def _controls() -> Schema:
    described = {name: " ".join(text.split()) for _, name, text in _ATTRIBUTE.findall(Controls.__doc__ or "")}
    properties = {
        name: {"description": described.get(name, name), **_values_of(value_type)}
        for name, value_type in TYPES.items()
    }
    return {"description": "What the rule sets.", **_object(properties), "minProperties": 1}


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
        "then": _holding("controls", {"not": {"required": [DAG_EVENTS]}}),
    }
    yield {"if": _holding("scope", {"required": [BACKEND]}), "then": _for_a_backend()}


def _for_a_backend() -> Schema:
    """Each control must withhold more than its default."""
    values: dict[str, object] = {}
    for name, value_type in TYPES.items():
        if name in CONTROLS and CONTROLS[name].acts_on_building:
            values[name] = False
        elif isinstance(value_type, Flag):
            values[name] = {"const": value_type.is_strict(True)}
        elif isinstance(value_type, AllowList):
            values[name] = {"not": {"contains": {"const": EVERYTHING}}}
        else:
            values[name] = {"minItems": 1, "minProperties": 1}
    return {"properties": {"controls": {"properties": values}, "exception": {"const": False}}}


def _object(properties: object) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _holding(key: str, value: Schema) -> Schema:
    return {"required": [key], "properties": {key: value}}
