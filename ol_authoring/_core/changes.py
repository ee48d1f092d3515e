"""How today's decisions differ from saved ones, and whether each difference lets more out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ol_authoring._core import controls as table
from ol_authoring._core.controls import CONTROLS, Value
from ol_authoring._core.merge import Decision, Outcome
from ol_authoring._core.snapshot import Saved, Snapshot
from ol_authoring._core.subjects import Subject, name_of

#: Directions, the most pressing first.
MORE, LESS, SAME = range(3)


class Change(NamedTuple):
    direction: int
    subject: str
    what: str
    #: Where today's decision comes from.
    where: str = ""


def between(old: Snapshot, subjects: Sequence[Subject]) -> list[Change]:
    """The differences in values and locks. Where a decision comes from is none."""
    changes: list[Change] = []
    for subject in subjects:
        saved = old.get((subject.dag_id, subject.task_id))
        changes += [_added(subject)] if saved is None else _changed(subject, saved)
    present = {(subject.dag_id, subject.task_id) for subject in subjects}
    changes += [_removed(*key, saved) for key, saved in old.items() if key not in present]
    return sorted(changes, key=lambda change: (change.direction, change.subject))


def _noun(task_id: str | None) -> str:
    return "DAG" if task_id is None else "task"


def _added(subject: Subject) -> Change:
    emit, noun = subject.outcome.decisions["emit"], _noun(subject.task_id)
    if emit.value:
        return Change(MORE, subject.name, f"new {noun}, which emits", _origin(emit))
    return Change(SAME, subject.name, f"new {noun}, which does not emit", _origin(emit))


def _removed(dag_id: str, task_id: str | None, saved: Mapping[str, Saved]) -> Change:
    return Change(
        LESS if saved["emit"].value else SAME, name_of(dag_id, task_id), f"{_noun(task_id)} is gone"
    )


def _changed(subject: Subject, saved: Mapping[str, Saved]) -> Iterator[Change]:
    for control, now in subject.outcome.in_effect.items():
        before = saved[control]
        if before.value != now.value:
            for loosens, what in _steps(control, before.value, now.value):
                felt = _is_felt(control, loosens, saved, subject.outcome)
                direction = (MORE if loosens else LESS) if felt else SAME
                yield Change(direction, subject.name, f"{control}: {what}", _origin(now))
        if before.locked != now.locked:
            what = f"{control}: {'now' if now.locked else 'no longer'} locked"
            yield Change(SAME, subject.name, what, now.lock.position.label if now.lock else "")


def _steps(control: str, before: Value, now: Value) -> Iterator[tuple[bool, str]]:
    """Whether each part of a change loosens the control, and the part in words."""
    if isinstance(before, tuple) and isinstance(now, tuple):
        if dropped := tuple(name for name in before if name not in now):
            yield True, f"no longer has {table.spell(dropped)}"
        if added := tuple(name for name in now if name not in before):
            yield False, f"now has {table.spell(added)}"
    else:
        yield now != CONTROLS[control].strict, f"{table.spell(before)} -> {table.spell(now)}"


def _is_felt(control: str, loosens: bool, saved: Mapping[str, Saved], outcome: Outcome) -> bool:
    """More can only leave in events that are sent now, and less only be missed from those sent before."""
    if control == "emit":
        return True
    if control == "hide_silenced_tasks":
        return not (saved["emit"].value if loosens else outcome.flag("emit"))
    return outcome.flag("emit") if loosens else bool(saved["emit"].value)


def _origin(decision: Decision) -> str:
    if decision.rule and isinstance(decision.value, bool):
        return decision.rule.position.label
    return decision.where or "the default"
