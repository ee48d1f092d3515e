"""`schema`: a JSON Schema of the rules file, made from the model of a rule. It knows each key alone."""

import json
import re
from argparse import Namespace

from ol_authoring._cli.console import Console
from ol_authoring._core import values
from ol_authoring._core.controls import TYPES
from ol_authoring._core.policy import Controls
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.kinds import KINDS
from ol_authoring._rules import validation
from ol_authoring._rules.scopes import SCOPE_KEYS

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
    described = _attributes_in(Controls)
    keys["controls"]["properties"] = {
        name: {"description": described.get(name, name), **_values_of(value_type)}
        for name, value_type in TYPES.items()
    }
    lists = {**keys["controls"]["properties"], "rename_datasets": _RENAMES_TO_LIFT}
    keys["lifts"]["properties"] = {name: lists[name] for name in validation.LIFTABLE}
    rule.update(title="rule", description="An admin's rule.")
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


def _values_of(value_type: object) -> Schema:
    """What an editor can check of a control's value."""
    text = {"type": "string", "minLength": 1}
    by_type: dict[type, Schema] = {
        values.Flag: {"type": "boolean"},
        values.AllowList: _kinds_or_paths((*KINDS, values.EVERYTHING)),
        values.FieldExclusions: _kinds_or_paths(KINDS[1:]),
        values.MaskList: {"type": "array", "items": {"enum": list(values.MASKS)}},
        values.Strings: {"type": "array", "items": text},
        values.RenameTable: {"type": "object", "propertyNames": text, "additionalProperties": text},
        values.ByteLimit: {"type": "integer", "minimum": 1},
    }
    return next((by_type[cls] for cls in type(value_type).__mro__ if cls in by_type), {})


def _kinds_or_paths(words: tuple[str, ...]) -> Schema:
    path = {"type": "string", "pattern": rf"^(\*|{'|'.join(EVENT.parts)})(\.[^.]+)*$"}
    return {"type": "array", "items": {"anyOf": [{"enum": list(words)}, path]}}
