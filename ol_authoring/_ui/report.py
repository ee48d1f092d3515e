"""What the tab says about one DAG, as data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from ol_authoring._compat import config
from ol_authoring._core.controls import CONTROLS
from ol_authoring._core.findings import Finding
from ol_authoring._core.patterns import SlowPatternError
from ol_authoring._core.record import RecordError
from ol_authoring._decisions import rows
from ol_authoring._decisions.decision import LACKS_BASES, Decision, Decisions
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import decide

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG

_MAX_INVALID_RULES = 5
_ASK_AN_ADMIN = "An admin can see the cause with `ol-authoring check`."
#: The record holds no line numbers, so an author's setting is known by its level.
_LEVELS = {
    "task": "the task's own policy",
    "block": "a block or a decorated function around it",
    "group": "the policy of its task group",
    "DAG": "the DAG's policy",
    "class": "the policy of its operator class",
}
_VERBS = {"overruled": "Overrules", "blocked by the lock": "Blocks"}


class Notice(NamedTuple):
    level: Literal["error", "warning", "note"]
    title: str
    text: str


class Cell(NamedTuple):
    value: str
    #: "default", "admin", "author" or "locked".
    mark: str
    #: The rule or layer, in a word or two.
    origin: str
    blocked: bool


class Reason(NamedTuple):
    control: str
    value: str
    lines: tuple[str, ...]


class TableRow(NamedTuple):
    #: One for each control; None where it has no bearing. Empty if nothing could be decided.
    cells: tuple[Cell | None, ...] = ()
    reasons: tuple[Reason, ...] = ()
    notices: tuple[Notice, ...] = ()

    @property
    def marks(self) -> list[str]:
        """What the filter can pick the row by."""
        cells = [cell for cell in self.cells if cell]
        return sorted({cell.mark for cell in cells} | {"blocked" for cell in cells if cell.blocked})


class Report(NamedTuple):
    dag_id: str
    notices: Sequence[Notice]
    dag: TableRow | None = None
    #: Each distinct row, with the ids of the tasks that have it.
    tasks: Sequence[tuple[TableRow, list[str]]] = ()


def of_missing(dag_id: str) -> Report:
    text = f"{dag_id!r} is not in Airflow's database. Check its file for import errors."
    return Report(dag_id, [Notice("error", "No such DAG.", text)])


def of_dag(book: Rulebook, dag: DAG, *, with_causes: bool) -> Report:
    """The cause of a fault in the rules can quote any DAG's rule, so not every reader may be given it."""
    notices = [*_about_rules(book, with_causes), *_about_sending(book)]
    shared_row = cache(partial(_table_row, book))

    def row_of(decided: Callable[..., Decisions], *target: object) -> TableRow:
        try:
            return shared_row(decided(book, *target))
        except SlowPatternError as error:
            return TableRow(notices=(Notice("error", "Events are withheld:", str(error)),))

    ids_by_row: dict[TableRow, list[str]] = {}
    try:
        own = row_of(decide.for_dag, dag, dag.dag_id)
        for task_id, task in sorted(dag.task_dict.items()):
            ids_by_row.setdefault(row_of(decide.for_task, task, dag.dag_id, task_id), []).append(task_id)
    except RecordError as error:
        return Report(dag.dag_id, [Notice("error", "This DAG's events are withheld:", str(error)), *notices])
    # What needs attention comes first, then the exceptions, then the bulk.
    order = sorted(ids_by_row, key=lambda row: (not row.notices, len(ids_by_row[row])))
    return Report(dag.dag_id, notices, own, [(row, ids_by_row[row]) for row in order])


def _about_rules(book: Rulebook, with_causes: bool) -> Iterator[Notice]:
    def describe(fault: Finding, without_cause: str) -> str:
        if with_causes:
            return str(fault)
        return f"{without_cause} {_ASK_AN_ADMIN}"

    if fault := book.unreadable:
        text = describe(fault, f"The fault is in {fault.place}.")
        yield Notice("error", "The policy is unreadable, so no event is sent.", text)
    invalid = [finding for finding in book.findings if finding.code == "invalid-rule"]
    for fault in invalid[:_MAX_INVALID_RULES]:
        yield Notice("warning", "A rule is skipped.", describe(fault, f"{fault.place} is invalid."))
    if len(invalid) > _MAX_INVALID_RULES:
        title = f"{len(invalid)} rules are skipped in all."
        yield Notice("warning", title, "`ol-authoring check` lists them.")


def _about_sending(book: Rulebook) -> Iterator[Notice]:
    for note in config.notes(book):
        if book.sources.disabled:
            yield Notice("error", "No event is sent.", note)
        else:
            yield Notice("note", "", note)


def _table_row(book: Rulebook, decisions: Decisions) -> TableRow:
    if book.unreadable and not book.sources.disabled:  # the notice has the cause, for those who may see it
        decisions = decisions.silenced("the policy is unreadable")
    cells: dict[str, Cell] = {}
    reasons = []
    for control, decision in decisions.in_effect.items():
        applied, *lost = rows.rows_of(control, decision)
        cells[control] = Cell(
            _short_value(applied), _mark(applied), _short_origin(applied), bool(decision.blocked)
        )
        if applied.origins:
            reasons.append(Reason(control, applied.spelt, tuple(_why(decision, applied, lost))))
    notices = [Notice("error", "Blocked override:", str(each)) for each in decisions.blocked]
    notices += [Notice("warning", "Contradiction:", str(each)) for each in decisions.contradictions]
    if decisions.lacks_bases:
        notices.append(Notice("note", "", LACKS_BASES))
    return TableRow(tuple(map(cells.get, CONTROLS)), tuple(reasons), tuple(notices))


def _short_value(row: rows.Row) -> str:
    if row.items is None:
        return row.spelt
    if row.items:
        return f"{len(row.items)} listed"
    return "none"


def _mark(row: rows.Row) -> str:
    if row.locked:
        return "locked"
    if row.source == "legacy":
        return "admin"
    return row.source


def _short_origin(row: rows.Row) -> str:
    if not row.origins:
        return ""
    nearest = row.origins[0]
    if nearest.is_from_record:
        return nearest.where
    if nearest.source == "author":
        return "code"
    if nearest.rule and nearest.rule.position.number:
        return f"rule {nearest.rule.position.number}"
    return "config"


def _why(decision: Decision, applied: rows.Row, lost: Sequence[rows.Row]) -> Iterator[str]:
    yield _origin_in_words(applied)
    if decision.lock and decision.lock is not decision.rule:
        yield f"Locked by {decision.lock.where}"
    if decision.floor:
        yield "The lock is a floor: authors may be stricter, and never looser."
    for row in lost:
        yield f"{_VERBS[row.status]} {row.spelt} from {_origin_in_words(row)}"


def _origin_in_words(row: rows.Row) -> str:
    first, *others = row.origins
    if first.level and first.is_from_record and not others:
        return _LEVELS[first.level]
    return row.where
