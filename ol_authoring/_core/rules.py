"""An admin's rule, and the check that turns written entries into rules and findings."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.controls import Value
from ol_authoring._core.document import Document, WithDuplicate
from ol_authoring._core.errors import brief, did_you_mean
from ol_authoring._core.findings import Finding

OPTION = "[openlineage] emission_policy"
_RULE_KEYS = ("scope", "controls", "match_mode", "locked")
_SCOPE_KEYS = ("dag_id", "task_id", "operator")

#: Tiers, the strongest first.
TASK, DAG, OPERATOR, GLOBAL = range(4)

#: Gives the names of the controls that the installed provider knows.
ProviderControls = Callable[[], Collection[str]]


class InvalidRuleError(ValueError):
    """The cause and the fix for a rule that is skipped."""


class Position(NamedTuple):
    """Where a rule stands: its option or file, its number there, and its line in a file."""

    origin: str
    number: int = 0
    line: int = 0

    @property
    def place(self) -> str:
        if self.line:
            return f"{self.origin}:{self.line}"
        return f"{self.origin}, rule {self.number}" if self.number else self.origin

    @property
    def label(self) -> str:
        if not self.number:
            return self.origin
        return f"rule {self.number} ({self.place})" if self.line else f"rule {self.number}"


@dataclass(eq=False)
class Rule:
    scope: Mapping[str, str]
    #: As written, without the controls that only the provider knows.
    controls: Mapping[str, Value]
    regex: bool
    locked: bool
    position: Position
    source: Literal["admin", "legacy"] = "admin"

    @property
    def tier(self) -> int:
        if "dag_id" in self.scope:
            return TASK if "task_id" in self.scope else DAG
        return OPERATOR if self.scope else GLOBAL

    def get(self, control: str) -> Value | None:
        if control in (table.TASK_EVENTS, table.DAG_EVENTS) and control not in self.controls:
            control = "emit"
        return self.controls.get(control)

    def as_written(self) -> dict[str, Any]:
        written: dict[str, Any] = {"scope": dict(self.scope), "controls": dict(self.controls)}
        if self.regex:
            written["match_mode"] = "regex"
        if self.locked:
            written["locked"] = True
        return written

    @cached_property
    def where(self) -> str:
        """The rule's position and text."""
        return f"{self.position.label}: {json.dumps(self.as_written(), ensure_ascii=False)}"


def rules_in(
    document: Document, origin: str, provider_controls: ProviderControls
) -> tuple[list[Rule], list[Finding]]:
    """The valid rules of a document, and a finding for each of the others."""
    rules, findings = [], []
    for number, entry in enumerate(document.entries, 1):
        position = Position(origin, number, document.lines[number - 1] if document.lines else 0)
        try:
            rule = Rule(*check_rule(entry, provider_controls), position)
        except InvalidRuleError as error:
            findings.append(Finding("invalid-rule", position.place, f"rule {number} is invalid: {error}"))
            continue
        rules.append(rule)
        if not table.LISTS.isdisjoint(rule.controls):
            findings += [Finding("no-effect", position.place, d) for d in table.doubts(rule.controls)]
    return rules, findings


def check_rule(
    entry: object, provider_controls: ProviderControls
) -> tuple[dict[str, str], dict[str, Value], bool, bool]:
    """The scope, controls, regex mode and lock of an entry, or InvalidRuleError."""
    try:
        rule = _mapping("a rule", entry, _RULE_KEYS)
        if "scope" not in rule:
            raise ValueError("it has no 'scope'. Write \"scope\": {} for a rule that covers everything.")
        mode = rule.get("match_mode", "exact")
        if mode not in ("exact", "regex"):
            raise ValueError(f"'match_mode' is {brief(mode)}. {did_you_mean(mode, ('exact', 'regex'))}")
        scope = _scope(rule["scope"], regex=mode == "regex")
        controls = _controls(rule.get("controls", {}), provider_controls)
        if table.DAG_EVENTS in controls and ("operator" in scope or "task_id" in scope):
            raise ValueError(f"{table.DAG_EVENTS!r} means nothing for a task. Move it to a DAG's rule.")
        return scope, controls, mode == "regex", table.clean_flag("locked", rule.get("locked", False))
    except ValueError as error:
        raise InvalidRuleError(error) from None


def _mapping(what: str, value: object, keys: Collection[str] = ()) -> Mapping[Any, Any]:
    if not isinstance(value, (dict, Mapping)):
        raise ValueError(f"{what} must be an object in braces, not {brief(value)}.")
    if isinstance(value, WithDuplicate):
        fix = "Keep one, or start a new rule there." if keys is _RULE_KEYS else "Keep one."
        raise ValueError(f"the key {brief(value.duplicate)} stands twice in {what}. {fix}")
    for key in value if keys else ():
        if key not in keys:
            fix = _belongs(key) or did_you_mean(key, keys)
            raise ValueError(f"unknown key {brief(key)} in {what}. {fix}")
    return value


def _belongs(key: object) -> str | None:
    """The fix for a known key at the wrong level."""
    if key in _RULE_KEYS:
        return "Move it out, beside 'scope' and 'controls'."
    if key in _SCOPE_KEYS:
        return "Move it into 'scope'."
    return "Move it into 'controls'." if key in table.NAMES else None


def _scope(written: object, *, regex: bool) -> dict[str, str]:
    scope = dict(_mapping("'scope'", written, _SCOPE_KEYS))
    for key, value in scope.items():
        if isinstance(value, list):
            raise ValueError(f'{key!r} is a list. Use a regex such as "a|b", with "match_mode": "regex".')
        if not isinstance(value, str):
            raise ValueError(f"{key!r} must be a string, not {brief(value)}. Put it in quotes.")
        table.check_text(key, value, regex=regex)
    if "operator" in scope and len(scope) > 1:
        raise ValueError("'operator' cannot be combined with 'dag_id' or 'task_id'. Keep one of them.")
    if "task_id" in scope and "dag_id" not in scope:
        raise ValueError("'task_id' needs a 'dag_id'. For any DAG, use the regex \".*\".")
    return scope


def _controls(written: object, provider_controls: ProviderControls) -> dict[str, Value]:
    controls = _mapping("'controls'", written)
    if not controls:
        raise ValueError('it sets no control. Write for example "controls": {"emit": false}.')
    for name in controls:
        if name not in table.NAMES and (fix := _belongs(name)):
            raise ValueError(f"{name!r} is no control. {fix}")
    return {
        name: table.clean(name, value)
        for name, value in controls.items()
        if name in table.NAMES or name not in provider_controls()
    }
