"""An admin's rule, and the index that finds those which match a target without looking at the others.

The index is a tree. Each key of a rule's scope is one step down from the root, which holds the
global rules. A target matches the rules of every node that its own names lead to.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache
from pathlib import PurePath
from typing import Literal, NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.caching import cached_property
from ol_authoring._core.errors import Finding, Place
from ol_authoring._core.patterns import PatternIndex, SlowPatternError
from ol_authoring._core.text import printable
from ol_authoring._core.values import Value
from ol_authoring._rules import scopes
from ol_authoring._rules.scopes import BACKEND, GLOBAL_TIER, HOOK, SCOPE_KEYS, NamesOf, Target

OPTION = "[openlineage] emission_policy"
FLOOR = "floor"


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
    def short(self) -> str:
        """The option and the file each number their rules from 1, so a number alone would not do."""
        if self.line:
            return f"{PurePath(self.holder).name}:{self.line}"
        return f"rule {self.number} of {self.holder}" if self.number else self.holder

    @property
    def label(self) -> str:
        if not self.number:
            return self.holder
        if not self.line:
            return f"rule {self.number}"
        return f"rule {self.number} ({self.place})"


@dataclass(eq=False)
class Rule:
    """Apart from `position` and `fault`, it has the keys that `validation.WrittenRule` describes."""

    position: RulePosition
    scope: Mapping[str, str]
    controls: Mapping[str, Value] = field(default_factory=dict)
    lifts: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    match_mode: str = "exact"
    locked: bool | str = False
    subclasses: bool = False
    description: str = ""
    expires: date | None = None
    exception: bool = False
    #: Set in what stands for an invalid rule. That has no controls, and withholds all that it matches.
    fault: Finding | None = None

    @property
    def source(self) -> Literal["admin", "legacy"]:
        return "admin" if self.position.number else "legacy"

    @property
    def regex(self) -> bool:
        return self.match_mode == "regex"

    @cached_property
    def tier(self) -> int:
        return max((SCOPE_KEYS[key].tier for key in self.scope), default=GLOBAL_TIER)

    @property
    def backend(self) -> str | None:
        """A rule that names one has no say in the common decision. It tightens that afterwards."""
        return self.scope.get(BACKEND)

    @cached_property
    def expanded(self) -> Mapping[str, Value]:
        """What it sets for a whole task or DAG. A hook's rule sets nothing there."""
        return {} if HOOK in self.scope else table.expand(self.controls)

    def is_floor(self, control: str) -> bool:
        """Whether its lock on a control that it sets holds against rules, and lets authors be stricter."""
        if self.locked is True and control not in table.OF_PROVIDER:
            return table.withholds(control, self.controls[control])
        return self.locked == FLOOR

    def steps(self) -> Mapping[str, NamesOf]:
        """For each key of the scope that is matched against a target, what gives the target's names."""
        steps = {key.name: key.names_of for key in SCOPE_KEYS.values() if key.names_of}
        if self.subclasses:
            steps["operator"] = scopes.class_and_bases
        return {key: names_of for key, names_of in steps.items() if key in self.scope}

    @cached_property
    def label(self) -> str:
        """What a sentence calls it. It never quotes a broken rule's fault, which can quote any rule."""
        place = self.position.short
        if not self.position.number:
            return f"the option {place}"
        if self.fault:
            return f"a broken rule ({place})"
        end = f", which ends after {self.expires}" if self.expires else ""
        if self.description:
            return (
                f'the {"exception" if self.exception else "rule"} "{self.plain_description}" ({place}{end})'
            )
        return f"the rule ({place}{end})" if end or self.position.line else place

    def finding(self, code: str, message: str) -> Finding:
        """For a message that does not name the rule itself."""
        if self.description:
            message = f'"{self.plain_description}": {message}'
        return Finding(code, self.position.place, message)

    @property
    def plain_description(self) -> str:
        """As it is written, on one line."""
        return printable(" ".join(self.description.split()))

    @cached_property
    def where(self) -> str:
        """The rule's position and text."""
        if self.fault:
            return str(self.fault)
        return f"{self.position.label}: {json.dumps(self.as_written(), ensure_ascii=False)}"

    def meaning(self) -> object:
        """All that bears on a decision. Stored receipts have a hash of it, so its form must stay."""
        controls = {
            name: list(value.items()) if isinstance(value, Mapping) else value  # the order of renames counts
            for name, value in table.expand(self.controls).items()
        }
        matching = dict(self.scope), self.regex and bool(self.scope), self.subclasses
        lock = bool(self.locked), self.locked == FLOOR
        return matching, controls, *lock, self.lifts or self.exception, str(self.expires), bool(self.fault)

    def as_written(self) -> dict[str, object]:
        """Without the keys that are at their default."""
        written = {
            "description": self.description,
            "scope": self.scope,
            "controls": self.controls,
            "match_mode": self.regex and self.match_mode,
            "subclasses": self.subclasses,
            "locked": self.locked,
            "exception": self.exception,
            "lifts": self.lifts,
            "expires": self.expires and self.expires.isoformat(),
        }
        return {key: value for key, value in written.items() if value or key == "scope"}


#: Rules, the strongest first: by tier, and in a tier the later before the earlier.
Matched = tuple[Rule, ...]


_CACHE_SIZE = 1024


class _Node:
    __slots__ = ("branches", "rules")

    def __init__(self) -> None:
        self.rules: list[Rule] = []
        #: The nodes below this one, by the function that gives a target's names for that step.
        self.branches: dict[NamesOf, PatternIndex[_Node]] = {}

    def child(self, names_of: NamesOf, text: str, *, regex: bool) -> _Node:
        """The node below this one for a part of a scope, which is added if it is new."""
        if names_of not in self.branches:
            self.branches[names_of] = PatternIndex()
        return self.branches[names_of].setdefault(text, _Node(), regex=regex)


class RuleIndex:
    def __init__(self, rules: Sequence[Rule], *, ignoring: str | None = None) -> None:
        """With `ignoring`, rules match as if their scopes lacked that key."""
        self._order = {rule: number for number, rule in enumerate(rules)}
        self._root = _Node()
        for rule in rules:
            node = self._root
            for key, names_of in rule.steps().items():
                if key != ignoring:
                    node = node.child(names_of, rule.scope[key], regex=rule.regex)
            node.rules.append(rule)
        # The tasks of a DAG ask for the same DAG id, tags and few operators, over and over.
        self._below = lru_cache(_CACHE_SIZE)(_nodes_below)
        self._rules_of = lru_cache(_CACHE_SIZE)(self._gather)

    def matching(self, target: Target) -> Matched:
        """If a regex gives no answer in time, the target gets a broken rule in place of all others."""
        try:
            return self._matching(target)
        except SlowPatternError as error:
            rule = next(rule for rule in self._order if rule.regex and error.args[0] in rule.scope.values())
            return (Rule(rule.position, {}, fault=Finding("invalid-rule", rule.position.place, str(error))),)

    def _matching(self, target: Target) -> Matched:
        with_rules = []
        pending = [self._root]
        while pending:
            node = pending.pop()
            if node.rules:
                with_rules.append(node)
            for names_of, branch in node.branches.items():
                if names := names_of(target):
                    pending += self._below(branch, names)
        return self._rules_of(frozenset(with_rules))

    def global_rules(self) -> Matched:
        return self._rules_of(frozenset([self._root]))

    def ranked(self, rules: Iterable[Rule]) -> Matched:
        return tuple(sorted(rules, key=lambda rule: (rule.tier, self._order[rule]), reverse=True))

    def _gather(self, nodes: frozenset[_Node]) -> Matched:
        return self.ranked(rule for node in nodes for rule in node.rules)


def _nodes_below(branch: PatternIndex[_Node], names: tuple[str, ...]) -> list[_Node]:
    return list({node for name in names for node in branch.find(name)})
