"""The provider's four legacy options, as rules."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ol_authoring._core.controls import Value
from ol_authoring._core.errors import UnreadableError, brief
from ol_authoring._core.rules import Position, Rule

#: The boolean options, each with the global controls that it stands for.
_SWITCHES: Mapping[str, Mapping[str, Value]] = {
    "disable_source_code": {"include_source_code": False},
    "include_full_task_info": {"include_full_task_info": True},
    "selective_enable": {"emit": False},
}
OPTIONS = ("disabled_for_operators", *_SWITCHES)
SELECTIVE = "[openlineage] selective_enable"

_TRUE = frozenset({"true", "t", "1", "yes", "y", "on"})
_FALSE = frozenset({"false", "f", "0", "no", "n", "off", ""})


def is_true(text: str) -> bool:
    """A boolean option as people spell it. A guess could let out what the admin meant to keep in."""
    word = text.partition("#")[0].strip().strip("\"'").lower()
    if word not in _TRUE and word not in _FALSE:
        raise UnreadableError(f"{brief(text)} is neither true nor false. Write True or False.")
    return word in _TRUE


def rules_for(option: str, text: str) -> list[Rule]:
    """The rules that one legacy option stands for."""
    position = Position(f"[openlineage] {option}")
    if option in _SWITCHES:
        return [Rule({}, _SWITCHES[option], False, False, position, "legacy")] if is_true(text) else []
    names = re.findall(r"""[^\s;,"'\[\]]+""", re.sub(r"#.*", "", text))
    return [
        Rule({"operator": name}, {"emit": False}, False, False, position, "legacy")
        for name in dict.fromkeys(names)
    ]
