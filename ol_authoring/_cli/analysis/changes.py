"""How today's decisions differ from saved ones, and whether each difference lets more out."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

from ol_authoring._cli.analysis.snapshot import Saved, Snapshot
from ol_authoring._cli.analysis.subjects import Subject
from ol_authoring._core.controls import TYPES
from ol_authoring._core.target import Target
from ol_authoring._decisions.decision import Decision, Decisions


class Direction(IntEnum):
    """How much leaves after a change, the most pressing first."""

    MORE = 0
    LESS = 1
    SAME = 2


class Change(NamedTuple):
    direction: Direction
    #: The DAG's id, or `dag_id.task_id`.
    name: str
    what: str
    #: Where today's decision comes from.
    where: str = ""


def between(old: Snapshot, subjects: Sequence[Subject]) -> list[Change]:
    """The differences in values and locks. Where a decision comes from is none."""
    changes: list[Change] = []
    gone = dict(old)
    for subject in subjects:
        saved = gone.pop(Target(subject.target.dag_id, subject.target.task_id), None)
        if saved is None:
            changes.append(_added(subject))
        else:
            changes += _changed(subject, saved)
    changes += [_removed(target, saved) for target, saved in gone.items()]
    return sorted(changes, key=lambda change: (change.direction, change.name))


def _noun(target: Target) -> str:
    return "DAG" if target.is_dag else "task"


def _added(subject: Subject) -> Change:
    target, emit = subject.target, subject.decisions["emit"]
    if emit.value:
        return Change(Direction.MORE, target.name, f"new {_noun(target)}, which emits", _cite("emit", emit))
    what = f"new {_noun(target)}, which does not emit"
    return Change(Direction.SAME, target.name, what, _cite("emit", emit))


def _removed(target: Target, saved: Mapping[str, Saved]) -> Change:
    direction = Direction.LESS if saved["emit"].value else Direction.SAME
    return Change(direction, target.name, f"{_noun(target)} is gone")


def _changed(subject: Subject, saved: Mapping[str, Saved]) -> Iterator[Change]:
    name = subject.target.name
    for control, now in subject.decisions.in_effect.items():
        before = saved[control]
        if before.value != now.value:
            for difference in TYPES[control].differences(before.value, now.value):
                direction = _direction(control, difference.lets_more_out, saved, subject.decisions)
                yield Change(direction, name, f"{control}: {difference.text}", _cite(control, now))
        if before.locked and not now.locked:
            yield Change(Direction.SAME, name, f"{control}: no longer locked")
        elif now.locked and not before.locked:
            lock = now.lock.position.label if now.lock else ""
            yield Change(Direction.SAME, name, f"{control}: now locked", lock)


def _direction(control: str, loosens: bool, saved: Mapping[str, Saved], now: Decisions) -> Direction:
    """More can only leave in events that are sent now, and less only be missed from those sent before."""
    emitted, emits = bool(saved["emit"].value), now.flag("emit")
    if control == "emit":
        can_rise, can_fall = True, True
    elif control == "hide_silenced_tasks":  # it bears on a task that is silent
        can_rise, can_fall = not emitted, not emits
    else:
        can_rise, can_fall = emits, emitted
    if loosens and can_rise:
        return Direction.MORE
    if not loosens and can_fall:
        return Direction.LESS
    return Direction.SAME


def _cite(control: str, decision: Decision) -> str:
    if decision.rule and not TYPES[control].adds_up:
        return decision.rule.position.label
    return decision.where or "the default"
