"""Which rules a backend gets, and how they tighten the common decision for its copy of an event."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from ol_authoring._core.controls import TYPES
from ol_authoring._core.errors import brief
from ol_authoring._core.patterns import compiled
from ol_authoring._decisions.decision import Decision, Decisions, Setting
from ol_authoring._decisions.origin import Origin, where_of
from ol_authoring._rules.rule import Matched, Rule

_PLAIN_NAME = re.compile(r"[\w -]*")
_CACHE_SIZE = 1024


class Backend(NamedTuple):
    """A transport, as rules see it. Where one is optional, None stands for the common decision."""

    #: Those of the transports around it, the outermost first, and then its own.
    names: tuple[str, ...]
    #: The names of all transports, if those are known.
    in_use: frozenset[str] | None = None

    def __str__(self) -> str:
        return f"the backend {self.names[-1]!r}" if self.names else "the backend without a name"

    def gets(self, rule: Rule) -> bool:
        """In doubt it does: if it has no name, or if no transport has the rule's."""
        if rule.backend is None or not self.names or rule.backend in self.names:
            return True
        if _names_exactly(rule):
            return self.in_use is not None and rule.backend not in self.in_use
        (pattern,) = compiled((rule.backend,))
        return any(map(pattern.matches, self.names))


def among(names_of_each: Sequence[tuple[str, ...]]) -> list[Backend]:
    """The backends of one client."""
    in_use = frozenset(name for names in names_of_each for name in names)
    return [Backend(names, in_use) for names in names_of_each]


def named(name: str, configured: Iterable[Backend]) -> Backend:
    """The backend or composite that someone asks about. It need not be configured here."""
    for backend in configured:
        if name in backend.names:
            return backend._replace(names=backend.names[: backend.names.index(name) + 1])
    return Backend((name,))


def _names_exactly(rule: Rule) -> bool:
    """`match_mode` holds for a whole scope, and may be meant for another key."""
    return not rule.regex or bool(_PLAIN_NAME.fullmatch(rule.backend or ""))


def about_unknown(rules: Iterable[Rule], backends: Sequence[Backend]) -> Iterator[tuple[Rule, str]]:
    """Each rule that names none of a client's backends, with a warning."""
    in_use = sorted({name for backend in backends for name in backend.names})
    fix = "Give each transport a name."
    if in_use:
        fix = f"Correct it to one of: {', '.join(map(brief, in_use))}."
    for rule in rules:
        name = brief(rule.backend)
        if _names_exactly(rule):
            if rule.backend not in in_use:
                yield rule, f"No transport has the name {name}, so its rules apply to every backend. {fix}"
        elif not any(backend.gets(rule) for backend in backends):
            yield rule, f"No transport's name matches {name}, so its rules withhold nothing. {fix}"


def tightened(decisions: Decisions, backend: Backend | None) -> Decisions:
    """The decisions for one backend. They are the very same if it gets no rule of its own."""
    if backend is None:
        return decisions
    return under(decisions, tuple(filter(backend.gets, decisions.backend_rules)))


@lru_cache(_CACHE_SIZE)
def under(decisions: Decisions, rules: Matched) -> Decisions:
    """The decisions with some of their `backend_rules` applied."""
    if not rules:
        return decisions
    by_control, loosest = dict(decisions.by_control), dict(decisions.loosest)
    for rule in rules:
        for control, decision in by_control.items():
            if (asked := decisions.asked_by(rule, control)) is None:
                continue
            by_control[control] = _with(control, decision, Setting.at(Origin.of_rule(rule), asked))
            if not rule.subclasses:
                loosest[control] = TYPES[control].tightened(asked, loosest[control])
    result = Decisions(
        by_control,
        rules + decisions.rules,
        decisions.events,
        loosest=loosest if decisions.lacks_bases else None,
    )
    if broken := next((rule for rule in rules if rule.fault), None):
        return result.withheld_by(broken)
    return result


def _with(control: str, decision: Decision, setting: Setting) -> Decision:
    """A setting that asks for nothing new still counts: it would withhold without the others."""
    value_type = TYPES[control]
    value = value_type.tightened(setting.value, decision.value)
    applied, lost = (setting, *decision.applied), decision.overruled
    if value == decision.value:
        if not decision.applied:  # it is forced, as by a broken rule
            return decision
        applied = (*decision.applied, setting)
    elif value == setting.value and not value_type.adds_up:
        applied, lost = (setting,), decision.applied + lost
    origins = tuple(dict.fromkeys(each.origin for each in applied))
    return replace(
        decision,
        value=value,
        source=origins[0].source,
        where=where_of(origins),
        overruled=tuple(each for each in lost if not value_type.fulfils(value, each.value)),
        rule=origins[0].rule,
        origins=origins,
        applied=applied,
        asked=(setting, *decision.asked),
    )
