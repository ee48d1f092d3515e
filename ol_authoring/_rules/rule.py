"""An admin's rule, and where it stands."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import Literal, NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.concurrency import cached_property
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place
from ol_authoring._core.text import printable
from ol_authoring._core.values import Value
from ol_authoring._rules.scopes import BACKEND, GLOBAL_TIER, SCOPE_KEYS, NamesOf, class_and_bases

OPTION = "[openlineage] emission_policy"
FLOOR = "floor"
_DESCRIPTION_IN_A_SENTENCE = 100


class RulePosition(NamedTuple):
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
    position: RulePosition
    regex: bool = False
    locked: bool = False
    source: Literal["admin", "legacy"] = "admin"
    #: Whether its lock lets authors be stricter.
    floor: bool = False
    subclasses: bool = False
    description: str = ""
    #: The last day on which it applies, in UTC.
    expires: date | None = None
    #: Whether its values replace those of the rules that it outranks, lists too.
    exception: bool = False
    #: Set in what stands for a broken rule. That has no controls, and withholds all that it matches.
    fault: Finding | None = None

    @cached_property
    def tier(self) -> int:
        return max((SCOPE_KEYS[key].tier for key in self.scope), default=GLOBAL_TIER)

    @property
    def backend(self) -> str | None:
        """A rule that names one has no say in the common decision. It tightens that afterwards."""
        return self.scope.get(BACKEND)

    @cached_property
    def expanded(self) -> Mapping[str, Value]:
        return table.expand(self.controls)

    def steps(self) -> Mapping[str, NamesOf]:
        """For each key of the scope, in the table's order, what gives a target's names under it."""
        steps = {name: key.names_of for name, key in SCOPE_KEYS.items() if name in self.scope}
        steps.pop(BACKEND, None)
        if self.subclasses:
            steps["operator"] = class_and_bases
        return steps

    @cached_property
    def label(self) -> str:
        """What a sentence calls the rule."""
        if self.fault:
            return f"the invalid {self.position.label}"
        if self.exception:
            return f"{self.position.label}, the exception {self.short_description()}"
        if not self.description:
            return self.position.label
        return f"{self.position.label} {self.short_description()}"

    def finding(self, code: str, message: str) -> Finding:
        """For a message that does not name the rule itself."""
        if self.description:
            message = f"{self.short_description()}: {message}"
        return Finding(code, self.position.place, message)

    @property
    def plain_description(self) -> str:
        """As it is written, on one line."""
        return printable(" ".join(self.description.split()))

    def short_description(self) -> str:
        text = self.plain_description
        if len(text) > _DESCRIPTION_IN_A_SENTENCE:
            text = f"{text[:_DESCRIPTION_IN_A_SENTENCE]}..."
        return f'"{text}"'

    @cached_property
    def where(self) -> str:
        """The rule's position and text."""
        if self.fault:
            return str(self.fault)
        return f"{self.position.label}: {json.dumps(self.as_written(), ensure_ascii=False)}"

    def meaning(self) -> object:
        """All that bears on a decision, in one form."""
        controls = {
            name: list(value.items()) if isinstance(value, Mapping) else value  # the order of renames counts
            for name, value in self.expanded.items()
        }
        matching = dict(self.scope), self.regex and bool(self.scope), self.subclasses
        return (
            matching,
            controls,
            self.locked,
            self.floor,
            self.exception,
            str(self.expires),
            bool(self.fault),
        )

    def as_written(self) -> dict[str, object]:
        written: dict[str, object] = {}
        if self.description:
            written["description"] = self.description
        written.update(scope=dict(self.scope), controls=dict(self.controls))
        if self.regex:
            written["match_mode"] = "regex"
        if self.subclasses:
            written["subclasses"] = True
        if self.locked:
            written["locked"] = FLOOR if self.floor else True
        if self.exception:
            written["exception"] = True
        if self.expires:
            written["expires"] = self.expires.isoformat()
        return written


#: Rules, the strongest first: by tier, and in a tier the later before the earlier.
Matched = tuple[Rule, ...]
