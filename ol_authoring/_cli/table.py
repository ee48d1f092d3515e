"""What each DAG and task sends, and under that the controls that someone has set, in 80 columns."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from ol_authoring._answers import summary
from ol_authoring._answers.rows import Row, rows_of
from ol_authoring._cli.analysis.subjects import Subject, by_dag
from ol_authoring._cli.console import WIDTH, Stream
from ol_authoring._core.controls import CONTROLS
from ol_authoring._core.text import printable
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.origin import Origin
from ol_authoring._rules.rule import RulePosition

_NAME_WIDTH = max(map(len, CONTROLS))
_STYLES = {"applies": "", "overruled": "dim", "blocked by the lock": "red", "lifted by an exception": "dim"}


class _Line(NamedTuple):
    """A row as it is printed."""

    start: str
    items: tuple[str, ...]
    where: str
    style: str


class _Answer(NamedTuple):
    """Tasks with the same answer are shown together."""

    sends: tuple[str, ...]
    lines: tuple[_Line, ...]


class Table:
    def __init__(self, out: Stream, shorten: Callable[[str], str], *, one_task: bool) -> None:
        self._out = out
        self._shorten = shorten
        #: One task comes first, with every control. Its DAG gets no summary, as the others are left out.
        self._one_task = one_task
        self._answers: dict[Decisions, _Answer] = {}
        #: Lines name a rule by its place. Its text is shown once, at the end.
        self._cited: set[tuple[RulePosition, str]] = set()

    def show(self, subjects: Sequence[Subject]) -> None:
        plain = []
        for group in sorted(by_dag(subjects).values(), key=_all_at_defaults):
            if any(self._answer(subject.decisions).lines for subject in group):
                self._show_dag(*group)
            else:
                plain.append(group[0].target.dag_id)
        if plain:
            self._out.paragraph(
                f"DAGs with no control set, which may send every kind: {', '.join(plain)}", hang=2
            )
        for _, text in sorted(self._cited):
            self._out.paragraph(self._shorten(text), "dim", hang=4)

    def _show_dag(self, dag: Subject, *tasks: Subject) -> None:
        self._out.paragraph(f"{dag.target.dag_id} ({self._shorten(dag.file)})", "bold", hang=4)
        if not self._one_task:
            for line in summary.lines_for_dag(dag.decisions, [task.decisions for task in tasks]):
                self._out.paragraph(line, indent=2, hang=4)
            self._out.line()
            self._show_answer("DAG events", self._answer(dag.decisions))
        alike: dict[_Answer, list[str]] = {}
        for task in sorted(tasks, key=lambda task: not task.decisions.changed):
            alike.setdefault(self._answer(task.decisions), []).append(task.target.task_id or "")
        for answer in sorted(alike, key=lambda answer: not answer.lines):
            ids = alike[answer]
            noun = "task" if len(ids) == 1 else "tasks"
            self._show_answer(f"{noun} {', '.join(ids)}", answer)
        if self._one_task:
            self._show_answer("DAG events", self._answer(dag.decisions))
        self._out.line()

    def _show_answer(self, title: str, answer: _Answer) -> None:
        if not answer.lines:
            title += ": all defaults"
        self._out.paragraph(title, indent=2, hang=6)
        for line in answer.sends:
            self._out.paragraph(line, "cyan", indent=4, hang=4)
        for start, items, where, style in answer.lines:
            fits = len(start + printable(where)) <= WIDTH
            if fits:
                start += where
            self._out.line(start.rstrip(), style)
            for item in items:
                self._out.paragraph(f"- {item}", style, indent=8, hang=2)
            if not fits:
                self._out.paragraph(f"from {where}", style, indent=8, hang=2)

    def _answer(self, decisions: Decisions) -> _Answer:
        if decisions not in self._answers:
            sends = summary.lines_for(decisions)
            self._answers[decisions] = _Answer(tuple(sends), tuple(self._lines(decisions)))
        return self._answers[decisions]

    def _lines(self, decisions: Decisions) -> Iterator[_Line]:
        for control in sorted(decisions.in_effect, key=lambda control: control not in decisions.changed):
            if decisions[control].source == "default" and not self._one_task:
                continue
            for row in rows_of(control, decisions[control]):
                style = _STYLES[row.status]
                if row.status == "applies" and control in decisions.changed:
                    style = "yellow"
                start = f"    {row.title:{_NAME_WIDTH}} {_in_a_word(row):5} {row.source_and_lock:13} "
                if len(row.origins) > 1 and (by_item := row.origins_by_item):
                    items = tuple(f"{item} ({self._cite_all(origins)})" for item, origins in by_item.items())
                    yield _Line(start, items, "", style)
                else:
                    yield _Line(start, row.items or (), self._cite_all(row.origins), style)

    def _cite_all(self, origins: Sequence[Origin]) -> str:
        return self._shorten("; ".join(map(self._cite, origins)))

    def _cite(self, origin: Origin) -> str:
        if origin.rule is None:
            return origin.where
        self._cited.add((origin.rule.position, origin.where))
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
