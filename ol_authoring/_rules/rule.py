"""An admin's rule, and where it stands."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.concurrency import cached_property
from ol_authoring._core.places import Place
from ol_authoring._core.values import Value
from ol_authoring._rules.scopes import GLOBAL_TIER, SCOPE_KEYS

OPTION = "[openlineage] emission_policy"


class Position(NamedTuple):
    #: The option or the file that holds the rule.
    holder: str
    #: The rule's number there. 0 for one that stands for a legacy option.
    number: int = 0
    #: Its first line, in a file.
    line: int = 0

    @property
    def place(self) -> Place:
        if self.number and not self.line:
            return Place(f"{self.holder}, rule {self.number}")
        return Place(self.holder, self.line)

    @property
    def label(self) -> str:
        """What a sentence calls the rule."""
        if not self.number:
            return self.holder
        if not self.line:
            return f"rule {self.number}"
        return f"rule {self.number} ({self.place})"


@dataclass(eq=False)
class Rule:
    scope: Mapping[str, str]
    #: As written, without the controls that only the provider knows.
    controls: Mapping[str, Value]
    position: Position
    regex: bool = False
    locked: bool = False
    source: Literal["admin", "legacy"] = "admin"

    @cached_property
    def tier(self) -> int:
        return max((SCOPE_KEYS[key].tier for key in self.scope), default=GLOBAL_TIER)

    @cached_property
    def expanded(self) -> Mapping[str, Value]:
        return table.expand(self.controls)

    @cached_property
    def where(self) -> str:
        """The rule's position and text."""
        return f"{self.position.label}: {json.dumps(self.as_written(), ensure_ascii=False)}"

    def as_written(self) -> dict[str, object]:
        written: dict[str, object] = {"scope": dict(self.scope), "controls": dict(self.controls)}
        if self.regex:
            written["match_mode"] = "regex"
        if self.locked:
            written["locked"] = True
        return written


#: Rules, the strongest first: by tier, and in a tier the later before the earlier.
Matched = tuple[Rule, ...]
