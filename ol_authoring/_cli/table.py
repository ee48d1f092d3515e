"""Decisions as a table of 80 columns that leads with what differs from the defaults."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ol_authoring._cli.analysis.subjects import Subject, by_dag
from ol_authoring._cli.console import WIDTH, Stream, printable
from ol_authoring._core.controls import CONTROLS
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.origin import Origin
from ol_authoring._decisions.rows import Row, rows_of
from ol_authoring._rules.rule import Rule

_NAME_WIDTH = max(map(len, CONTROLS))
_STYLES = {"applies": "", "overruled": "dim", "blocked by the lock": "red"}


class _Line(NamedTuple):
    """A row as it is printed. Tasks with the same lines are shown together."""

    start: str
    items: tuple[str, ...]
    where: str
    style: str


class Table:
    def __init__(self, out: Stream, shorten: Callable[[str], str], *, every_control: bool) -> None:
        self._out = out
        self._shorten = shorten
        self._every_control = every_control
        self._lines: dict[Decisions, tuple[_Line, ...]] = {}
        #: Lines name a rule by its place. Its text is shown once, at the end.
        self._cited: set[Rule] = set()

    def show(self, subjects: Sequence[Subject]) -> None:
        plain = []
        for group in sorted(by_dag(subjects).values(), key=_all_at_defaults):
            if any(self._lines_of(subject.decisions) for subject in group):
                self._show_dag(*group)
            else:
                plain.append(group[0].target.dag_id)
        if plain:
            self._out.paragraph(f"DAGs with every control at its default: {', '.join(plain)}", hang=2)
        for rule in sorted(self._cited, key=lambda rule: (rule.position, rule.where)):
            self._out.paragraph(self._shorten(rule.where), "dim", hang=4)

    def _show_dag(self, dag: Subject, *tasks: Subject) -> None:
        self._out.paragraph(f"{dag.target.dag_id} ({self._shorten(dag.file)})", "bold", hang=4)
        self._show_lines("DAG events", self._lines_of(dag.decisions))
        alike: dict[tuple[_Line, ...], list[str]] = {}
        for task in sorted(tasks, key=lambda task: not task.decisions.changed):
            alike.setdefault(self._lines_of(task.decisions), []).append(task.target.task_id or "")
        for lines in sorted(alike, key=lambda lines: not lines):
            ids = alike[lines]
            noun = "task" if len(ids) == 1 else "tasks"
            self._show_lines(f"{noun} {', '.join(ids)}", lines)
        self._out.line()

    def _show_lines(self, title: str, lines: Sequence[_Line]) -> None:
        if not lines:
            title += ": all defaults"
        self._out.paragraph(title, indent=2, hang=6)
        for start, items, where, style in lines:
            fits = len(start + printable(where)) <= WIDTH
            if fits:
                start += where
            self._out.line(start.rstrip(), style)
            for item in items:
                self._out.paragraph(f"- {item}", style, indent=8, hang=2)
            if not fits:
                self._out.paragraph(f"from {where}", style, indent=8, hang=2)

    def _lines_of(self, decisions: Decisions) -> tuple[_Line, ...]:
        if decisions not in self._lines:
            self._lines[decisions] = tuple(self._new_lines(decisions))
        return self._lines[decisions]

    def _new_lines(self, decisions: Decisions) -> Iterator[_Line]:
        for control in sorted(decisions.in_effect, key=lambda control: control not in decisions.changed):
            if decisions[control].source == "default" and not self._every_control:
                continue
            for row in rows_of(control, decisions[control]):
                style = _STYLES[row.status]
                if row.status == "applies" and control in decisions.changed:
                    style = "yellow"
                start = f"    {row.title:{_NAME_WIDTH}} {_in_a_word(row):5} {row.source_and_lock:13} "
                where = "; ".join(map(self._cite, row.origins))
                yield _Line(start, row.items or (), self._shorten(where), style)

    def _cite(self, origin: Origin) -> str:
        if origin.rule is None:
            return origin.where
        self._cited.add(origin.rule)
        if origin.place.line:
            return str(origin.place)
        return origin.rule.position.label


def _in_a_word(row: Row) -> str:
    if row.items is None:
        return row.spelt
    if row.items:
        return "list"
    return "none"


def _all_at_defaults(subjects: Sequence[Subject]) -> bool:
    return not any(subject.decisions.changed for subject in subjects)
