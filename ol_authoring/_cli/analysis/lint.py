"""Faults that show only when rules and DAGs are seen together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from ol_authoring._cli.analysis.subjects import Shared, Subject, mention
from ol_authoring._core import controls as table
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place
from ol_authoring._core.values import Value
from ol_authoring._core.values.spelling import spell
from ol_authoring._decisions.decision import BlockedOverride, Contradiction
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._rules.rule import Rule

_DAYS_OF_NOTICE = 14


def findings(book: Rulebook, shared: Shared) -> Iterator[Finding]:
    # What rules do to each other does not depend on authors, so one subject stands for many.
    by_rules = {(each.rules, each.events): group[0] for each, group in reversed(list(shared.items()))}
    yield from _legacy_options(book)
    yield from _expiring(book)
    yield from _blocked(shared)
    yield from _contradictions(by_rules.values())
    yield from _shadowed_locks(by_rules.values())


def _legacy_options(book: Rulebook) -> Iterator[Finding]:
    for option in book.legacy_options:
        message = "this option is deprecated. `ol-authoring migrate` prints the rules that replace it."
        yield Finding("legacy-option", Place(option), message)


def _expiring(book: Rulebook) -> Iterator[Finding]:
    for rule in book.rules:
        if rule.expires and (rule.expires - book.sources.today).days <= _DAYS_OF_NOTICE:
            message = (
                f"this rule expires after {rule.expires}. Renew it, or remove it if it has done its job."
            )
            yield rule.finding("expiring-rule", message)


def _blocked(shared: Shared) -> Iterator[Finding]:
    overrides: dict[tuple[Place, str], BlockedOverride] = {}
    affected: dict[tuple[Place, str], list[Subject]] = {}
    for decisions, subjects in shared.items():
        for override in decisions.blocked:
            for subject in subjects:
                key = subject.place_of(override.setting.origin), override.control
                overrides.setdefault(key, override)
                affected.setdefault(key, []).append(subject)
    for (place, control), override in overrides.items():
        yield Finding("blocked-override", place, f"{mention(affected[place, control])}: {override}")


def _contradictions(subjects: Iterable[Subject]) -> Iterator[Finding]:
    found: dict[Contradiction, str] = {}
    for subject in subjects:
        found.update(dict.fromkeys(subject.decisions.contradictions, subject.target.name))
    for contradiction, name in found.items():
        yield Finding("contradiction", contradiction.later.position.place, f"{name}: {contradiction}")


def _shadowed_locks(subjects: Iterable[Subject]) -> Iterator[Finding]:
    found: dict[tuple[str, Rule, Rule], Finding] = {}
    for subject in subjects:
        for control, decision in subject.decisions.in_effect.items():
            if not decision.locked:
                continue
            asked = subject.decisions.asked_by_rules(control)
            for rule, lock in _shadowing(control, asked):
                message = (
                    f"{subject.target.name}: {lock.label} locks {control!r} to {spell(asked[lock])}, but "
                    f"{rule.label} outranks it and sets {spell(asked[rule])}. A lock holds against authors "
                    "only. Remove this rule, or if it is meant, give it `exception: true` and a description."
                )
                found[control, lock, rule] = Finding("shadowed-lock", rule.position.place, message)
    yield from found.values()


def _shadowing(control: str, asked: Mapping[Rule, Value]) -> Iterator[tuple[Rule, Rule]]:
    """Each rule that changes what a weaker one locks and is no exception, with that lock."""
    locks = _held_values(asked)
    for rule, value in asked.items():
        if rule.exception:
            return
        locks.pop(rule, None)
        yield from ((rule, lock) for lock, held in locks.items() if _undoes(control, rule, value, lock, held))
        if not table.TYPES[control].adds_up:  # the others have lost to this one
            return


def _held_values(asked: Mapping[Rule, Value]) -> dict[Rule, Value]:
    """What each lock holds: its own value, or that of the exception which has replaced it."""
    held, granted = {}, None
    for rule, value in asked.items():
        if rule.exception and granted is None:
            granted = value
        if rule.locked:
            held[rule] = value if granted is None else granted
    return held


def _undoes(control: str, rule: Rule, asked: Value, lock: Rule, held: Value) -> bool:
    value_type = table.TYPES[control]
    if value_type.fulfils(value_type.combine(asked, held), held):
        return False
    if lock.floor or rule.floor:  # to be stricter than a floor is no exception to it
        return value_type.adds_up or value_type.withholds_more(held, asked)
    return not rule.locked
