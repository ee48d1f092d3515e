"""Faults that show only when rules and DAGs are seen together."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ol_authoring._core import controls as table
from ol_authoring._core.findings import Finding
from ol_authoring._core.merge import Contradiction, Decision, Outcome, blocked_message
from ol_authoring._core.rulebook import Rulebook
from ol_authoring._core.rules import Rule
from ol_authoring._core.subjects import Subject, by_dag, mention

#: Subjects share outcomes, so each outcome is judged once for all who have it.
_Shared = Mapping[Outcome, Sequence[Subject]]

_FROM_EXTRACTORS = ("include_source_code", "hook_lineage")
_HIDE = "hide_silenced_tasks"


def findings(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    shared: dict[Outcome, list[Subject]] = {}
    for subject in subjects:
        shared.setdefault(subject.outcome, []).append(subject)
    # What rules do to each other does not depend on authors, so one outcome stands for many.
    by_rules = {(outcome.rules, outcome.events): group[0] for outcome, group in reversed(shared.items())}
    yield from _legacy_options(book)
    yield from _blocked(shared)
    yield from _contradictions(by_rules.values())
    yield from _shadowed_locks(by_rules.values())
    if not book.unreadable:
        yield from _idle_settings(shared)
        yield from _idle_opt_ins(book, subjects)


def file_and_line(where: str) -> tuple[str, int]:
    """The parts of `file:line`. Any other place has line 0."""
    file, _, line = where.rpartition(":")
    return (file, int(line)) if file and line.isdecimal() else (where, 0)


def in_order(found: Iterable[Finding]) -> list[Finding]:
    """Each finding once: errors first, then by place."""
    return sorted(set(found), key=lambda f: (f.severity, file_and_line(f.where), f.code, f.message))


def _legacy_options(book: Rulebook) -> Iterator[Finding]:
    for option in book.legacy_options:
        message = "this option is deprecated. `ol-authoring migrate` prints the rules that replace it."
        yield Finding("legacy-option", option, message)


def _place(where: str, subject: Subject) -> str:
    """The provider's own functions leave no line behind, so their place is the DAG's file."""
    return where if file_and_line(where)[1] else subject.file


def _blocked(shared: _Shared) -> Iterator[Finding]:
    places: dict[tuple[str, str], tuple[str, list[Subject]]] = {}
    for outcome, subjects in shared.items():
        for control, decision, setting in outcome.blocked:
            message = blocked_message(control, decision, setting)
            for subject in subjects:
                key = _place(setting.where, subject), control
                places.setdefault(key, (message, []))[1].append(subject)
    for (place, _), (message, subjects) in places.items():
        yield Finding("blocked-override", place, f"{mention(subjects)}: {message}")


def _contradictions(subjects: Iterable[Subject]) -> Iterator[Finding]:
    found: dict[Contradiction, Subject] = {c: s for s in subjects for c in s.outcome.contradictions}
    for contradiction, subject in found.items():
        yield Finding("contradiction", contradiction.later.position.place, f"{subject.name}: {contradiction}")


def _shadowed_locks(subjects: Iterable[Subject]) -> Iterator[Finding]:
    found: dict[tuple[str, Rule, Rule], Subject] = {}
    for subject in subjects:
        for control, decision in subject.outcome.in_effect.items():
            lock, rule = decision.lock, decision.rule
            if lock and rule and not rule.locked and control not in table.LISTS:
                locked_value = lock.get(subject.outcome.events if control == "emit" else control)
                if locked_value != decision.value:
                    found[control, lock, rule] = subject
    for (control, lock, rule), subject in found.items():
        value = subject.outcome.flag(control)
        yield Finding(
            "shadowed-lock",
            rule.position.place,
            f"{subject.name}: {lock.position.label} locks {control!r} to {table.spell(not value)}, but "
            f"{rule.position.label} outranks it and sets {table.spell(value)}. A lock holds against authors "
            'only. Remove this rule, or add "locked": true to it if the exception is meant.',
        )


def _idle_settings(shared: _Shared) -> Iterator[Finding]:
    """Settings that win, and yet change the events of nothing that they cover."""
    idle: dict[tuple[str, str], str] = {}
    working = set()
    for outcome, subjects in shared.items():
        for control, decision in outcome.in_effect.items():
            if decision.value is True and _is_a_wish(control, decision):
                where = decision.rule.position.place if decision.rule else decision.where or ""
                key = (where if decision.rule else _place(where, subjects[0])), control
                if cause := _why_idle(control, outcome):
                    idle.setdefault(key, cause)
                else:
                    working.add(key)
    for (place, control), cause in idle.items():
        if (place, control) not in working:
            yield Finding("no-effect", place, f"turning {control!r} on has no effect: {cause}")


def _is_a_wish(control: str, decision: Decision) -> bool:
    """Whether someone expects to see the setting work. An admin's hiding is only a precaution."""
    return control != "emit" and (
        decision.source == "author" or (decision.source == "admin" and control != _HIDE)
    )


def _why_idle(control: str, outcome: Outcome) -> str | None:
    if control == _HIDE:
        emits = outcome.flag("emit")
        return "every task that it covers emits. Turn 'emit' off too, or remove it." if emits else None
    if not outcome.flag("emit"):
        return "'emit' is off where it applies. Turn that on too, or remove it."
    if control in _FROM_EXTRACTORS and not outcome.flag("extract_operator_metadata"):
        return "'extract_operator_metadata' is off where it applies. Turn that on too, or remove it."
    return None


def _idle_opt_ins(book: Rulebook, subjects: Sequence[Subject]) -> Iterator[Finding]:
    if book.selective:
        return
    for dag_id, opted_in in by_dag(s for s in subjects if s.opted_in).items():
        yield Finding(
            "no-effect",
            opted_in[0].file,
            f"{dag_id}: enable_lineage() has no effect, as [openlineage] selective_enable is off. "
            "Give the DAG or task a policy with emit=True instead.",
        )
