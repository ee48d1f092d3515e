"""Decisions as a table of 80 columns that leads with what differs from the defaults."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ol_authoring._cli.console import BOLD, DIM, RED, WIDTH, YELLOW, Stream, printable
from ol_authoring._core import controls
from ol_authoring._core.controls import CONTROLS, Value
from ol_authoring._core.merge import Outcome
from ol_authoring._core.rules import Rule
from ol_authoring._core.subjects import Subject, by_dag

_NAME_WIDTH = max(map(len, CONTROLS))


class _Row(NamedTuple):
    name: str
    value: Value
    source: str
    where: str
    style: str


class Table:
    def __init__(self, out: Stream, shorten: Callable[[str], str], *, every_control: bool) -> None:
        self._out = out
        self._shorten = shorten
        self._every_control = every_control
        self._rows: dict[Outcome, tuple[_Row, ...]] = {}
        #: Rows name a rule by its place. Its text is shown once, at the end.
        self._cited: set[Rule] = set()

    def show(self, subjects: Sequence[Subject]) -> None:
        plain = []
        for dag_id, group in sorted(by_dag(subjects).items(), key=lambda item: not _differs(item[1])):
            if any(self._rows_of(subject.outcome) for subject in group):
                self._show_dag(group)
            else:
                plain.append(dag_id)
        if plain:
            self._out.paragraph(f"DAGs with every control at its default: {', '.join(plain)}", hang=2)
        for rule in sorted(self._cited, key=lambda rule: (rule.position, rule.where)):
            self._out.paragraph(self._shorten(rule.where), DIM, hang=4)

    def _show_dag(self, subjects: Sequence[Subject]) -> None:
        dag, *tasks = subjects
        self._out.paragraph(f"{dag.dag_id} ({self._shorten(dag.file)})", BOLD, hang=4)
        self._show_rows("DAG events", self._rows_of(dag.outcome))
        alike: dict[tuple[_Row, ...], list[str]] = {}
        for task in sorted(tasks, key=lambda task: not task.outcome.changed):
            alike.setdefault(self._rows_of(task.outcome), []).append(task.task_id or "")
        for rows, ids in sorted(alike.items(), key=lambda item: not item[0]):
            self._show_rows(f"{'task' if len(ids) == 1 else 'tasks'} {', '.join(ids)}", rows)
        self._out.line()

    def _show_rows(self, title: str, rows: Sequence[_Row]) -> None:
        self._out.paragraph(title if rows else f"{title}: all defaults", indent=2, hang=6)
        for name, value, source, where, style in rows:
            items = value if isinstance(value, tuple) else ()
            shown = controls.spell(value) if isinstance(value, bool) else "list" if items else "none"
            start = f"    {name:{_NAME_WIDTH}} {shown:5} {source:13} "
            fits = len(start + printable(where)) <= WIDTH
            self._out.line((start + where if fits else start).rstrip(), style)
            for item in items:
                self._out.paragraph(f"- {item}", style, indent=8, hang=2)
            if not fits:
                self._out.paragraph(f"from {where}", style, indent=8, hang=2)

    def _rows_of(self, outcome: Outcome) -> tuple[_Row, ...]:
        if outcome not in self._rows:
            self._rows[outcome] = tuple(self._new_rows(outcome))
        return self._rows[outcome]

    def _new_rows(self, outcome: Outcome) -> Iterator[_Row]:
        ranked = sorted(outcome.in_effect, key=lambda name: name not in outcome.changed)
        for name in ranked:
            decision = outcome.decisions[name]
            if decision.source == "default" and not self._every_control:
                continue
            source = decision.source + (", locked" if decision.locked else "")
            style = YELLOW if name in outcome.changed else ""
            yield _Row(name, decision.value, source, self._brief(decision.where or "", outcome), style)
            for lost in decision.overruled:
                verb, style = ("blocked by the lock", RED) if lost in decision.blocked else ("overruled", DIM)
                yield _Row(f"  {verb}", lost.value, lost.source, self._brief(lost.where, outcome), style)

    def _brief(self, where: str, outcome: Outcome) -> str:
        for rule in outcome.rules if "{" in where else ():
            if (text := rule.where) in where:
                self._cited.add(rule)
                where = where.replace(
                    text, rule.position.place if rule.position.line else rule.position.label
                )
        return self._shorten(where)


def _differs(subjects: Sequence[Subject]) -> bool:
    return any(subject.outcome.changed for subject in subjects)
