"""Faults that show only when rules and DAGs are seen together."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ol_authoring._cli.analysis.subjects import Subject, by_dag, mention
from ol_authoring._core import controls as table
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place
from ol_authoring._core.values import Value
from ol_authoring._core.values.spelling import spell
from ol_authoring._decisions.decision import BlockedOverride, Contradiction, Decision, Decisions
from ol_authoring._decisions.origin import Origin
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._rules.rule import Rule

#: Subjects share their Decisions, so each of those is judged once for all who have it.
_Shared = Mapping[Decisions, Sequence[Subject]]

_FROM_EXTRACTORS = ("include_source_code", "hook_lineage")
_HIDE = "hide_silenced_tasks"
_DAYS_OF_NOTICE = 14


def findings(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    shared: dict[Decisions, list[Subject]] = {}
    for subject in subjects:
        shared.setdefault(subject.decisions, []).append(subject)
    # What rules do to each other does not depend on authors, so one subject stands for many.
    by_rules = {(each.rules, each.events): group[0] for each, group in reversed(shared.items())}
    yield from _legacy_options(book)
    yield from _expiring(book)
    yield from _blocked(shared)
    yield from _contradictions(by_rules.values())
    yield from _shadowed_locks(by_rules.values())
    if not book.unreadable:
        yield from _idle_settings(shared)
        yield from _idle_opt_ins(book, subjects)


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


def _place(origin: Origin, subject: Subject) -> Place:
    """The provider's own functions leave no line behind, so their place is the DAG's file."""
    if origin.rule or origin.place.line:
        return origin.place
    return Place(subject.file)


def _blocked(shared: _Shared) -> Iterator[Finding]:
    overrides: dict[tuple[Place, str], BlockedOverride] = {}
    affected: dict[tuple[Place, str], list[Subject]] = {}
    for decisions, subjects in shared.items():
        for override in decisions.blocked:
            for subject in subjects:
                key = _place(override.setting.origin, subject), override.control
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
            if decision.lock is None or table.TYPES[control].adds_up:
                continue
            decisions = subject.decisions
            values = {rule: decisions.asked_by(rule, control) for rule in decisions.rules}
            asked = {rule: value for rule, value in values.items() if value is not None}
            rule = next(iter(asked))
            if message := _shadowing(control, decision.lock, rule, asked):
                place = rule.position.place
                found[control, decision.lock, rule] = Finding(
                    "shadowed-lock", place, f"{subject.target.name}: {message}"
                )
    yield from found.values()


def _shadowing(control: str, lock: Rule, rule: Rule, values: Mapping[Rule, Value]) -> str | None:
    """`rule` is the strongest that sets the control. To be stricter than a floor is no exception to it."""
    if rule.locked or values[rule] == values[lock]:
        return None
    if lock.floor and not table.TYPES[control].withholds_more(values[lock], values[rule]):
        return None
    alike = json.dumps(lock.as_written()["locked"])
    return (
        f"{lock.label} locks {control!r} to {spell(values[lock])}, but {rule.label} "
        f"outranks it and sets {spell(values[rule])}. A lock holds against authors only. "
        f'Remove this rule, or add "locked": {alike} to it if the exception is meant.'
    )


def _idle_settings(shared: _Shared) -> Iterator[Finding]:
    """Settings that win, and yet change the events of nothing that they cover."""
    idle: dict[tuple[Place, str], str] = {}
    working = set()
    for decisions, subjects in shared.items():
        for control, decision in decisions.in_effect.items():
            if not _is_turned_on_for_effect(control, decision):
                continue
            key = _place(decision.origins[0], subjects[0]), control
            if cause := _why_idle(control, decisions):
                idle.setdefault(key, cause)
            else:
                working.add(key)
    for (place, control), cause in idle.items():
        if (place, control) not in working:
            yield Finding("no-effect", place, f"turning {control!r} on has no effect: {cause}")


def _is_turned_on_for_effect(control: str, decision: Decision) -> bool:
    if decision.value is not True or control == "emit":
        return False
    if decision.source == "admin":
        return control != _HIDE  # an admin may turn that on before any task is silenced
    return decision.source == "author"


def _why_idle(control: str, decisions: Decisions) -> str | None:
    emits = decisions.flag("emit")
    if control == _HIDE and emits:
        return "every task that it covers emits. Turn 'emit' off too, or remove it."
    if control != _HIDE and not emits:
        return "'emit' is off where it applies. Turn that on too, or remove it."
    if control in _FROM_EXTRACTORS and not decisions.flag("extract_operator_metadata"):
        return "'extract_operator_metadata' is off where it applies. Turn that on too, or remove it."
    return None


def _idle_opt_ins(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    if book.selective:
        return
    for dag_id, opted_in in by_dag(subject for subject in subjects if subject.opted_in).items():
        yield Finding(
            "no-effect",
            Place(opted_in[0].file),
            f"{dag_id}: enable_lineage() has no effect, as [openlineage] selective_enable is off. "
            "Give the DAG or task a policy with emit=True instead.",
        )
