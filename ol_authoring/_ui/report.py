"""What the tab says about one DAG, as data."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from ol_authoring._airflow import decide, settings
from ol_authoring._core.controls import CONTROLS, spell
from ol_authoring._core.merge import Decision, Outcome, Setting, blocked_message
from ol_authoring._core.patterns import SlowPatternError
from ol_authoring._core.record import RecordError
from ol_authoring._core.rulebook import Rulebook

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG

_MAX_INVALID_RULES = 5
_ASK_AN_ADMIN = "An admin can see the cause with `ol-authoring check`."
#: The record holds no line numbers, so an author's setting is known by its layer.
_LAYERS = {
    "task": "the task's own policy",
    "block": "a block or a decorated function around it",
    "group": "the policy of its task group",
    "DAG": "the DAG's policy",
    "class": "the policy of its operator class",
}


class Notice(NamedTuple):
    level: Literal["error", "warning", "note"]
    title: str
    text: str


class Cell(NamedTuple):
    value: str
    mark: Literal["default", "admin", "author", "locked"]
    #: The rule or layer, in a word or two.
    origin: str
    blocked: bool


class Reason(NamedTuple):
    control: str
    value: str
    lines: tuple[str, ...]


class Row(NamedTuple):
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
    dag: Row | None = None
    #: Each distinct row, with the ids of the tasks that have it.
    tasks: Sequence[tuple[Row, list[str]]] = ()


def of_missing(dag_id: str) -> Report:
    text = f"{dag_id!r} is not in Airflow's database. Check its file for import errors."
    return Report(dag_id, [Notice("error", "No such DAG.", text)])


def of_dag(book: Rulebook, dag: DAG, *, with_causes: bool) -> Report:
    """The cause of a fault in the rules can quote any DAG's rule, so not every reader may be given it."""
    notices = list(_notices(book, with_causes))
    row_for = cache(partial(_row, book))

    def row_of(decided: Callable[..., Outcome], *subject: object) -> Row:
        try:
            return row_for(decided(book, *subject))
        except SlowPatternError as error:
            return Row(notices=(Notice("error", "Events are withheld:", str(error)),))

    ids_by_row: dict[Row, list[str]] = {}
    try:
        own = row_of(decide.dag, dag, dag.dag_id)
        for task_id, task in sorted(dag.task_dict.items()):
            ids_by_row.setdefault(row_of(decide.task, task, dag.dag_id, task_id), []).append(task_id)
    except RecordError as error:
        return Report(dag.dag_id, [Notice("error", "This DAG's events are withheld:", str(error)), *notices])
    # What needs attention comes first, then the exceptions, then the bulk.
    tasks = sorted(ids_by_row.items(), key=lambda item: (not item[0].notices, len(item[1])))
    return Report(dag.dag_id, notices, own, tasks)


def _notices(book: Rulebook, with_causes: bool) -> Iterator[Notice]:
    if fault := book.unreadable:
        text = str(fault) if with_causes else f"The fault is in {fault.where}. {_ASK_AN_ADMIN}"
        yield Notice("error", "The policy is unreadable, so no event is sent.", text)
    invalid = [finding for finding in book.findings if finding.code == "invalid-rule"]
    for fault in invalid[:_MAX_INVALID_RULES]:
        text = str(fault) if with_causes else f"{fault.where} is invalid. {_ASK_AN_ADMIN}"
        yield Notice("warning", "A rule is skipped.", text)
    if invalid[_MAX_INVALID_RULES:]:
        yield Notice(
            "warning", f"{len(invalid)} rules are skipped in all.", "`ol-authoring check` lists them."
        )
    for note in settings.notes(book):
        yield (
            Notice("error", "No event is sent.", note) if book.sources.disabled else Notice("note", "", note)
        )


def _row(book: Rulebook, outcome: Outcome) -> Row:
    if book.unreadable and not book.sources.disabled:  # the notice has the cause, for those who may see it
        outcome = outcome.silenced("the policy is unreadable")
    decisions = outcome.in_effect
    return Row(
        tuple(_cell(decisions[name]) if name in decisions else None for name in CONTROLS),
        tuple(Reason(name, spell(d.value), tuple(_why(d))) for name, d in decisions.items() if _is_set(d)),
        (
            *(Notice("error", "Blocked override:", blocked_message(*each)) for each in outcome.blocked),
            *(Notice("warning", "Contradiction:", str(each)) for each in outcome.contradictions),
        ),
    )


def _is_set(decision: Decision) -> bool:
    return decision.source != "default"


def _cell(decision: Decision) -> Cell:
    value, source = decision.value, decision.source
    text = spell(value) if isinstance(value, bool) else f"{len(value)} listed" if value else "none"
    mark = "admin" if source == "legacy" else source
    return Cell(text, "locked" if decision.locked else mark, _origin(decision), bool(decision.blocked))


def _origin(decision: Decision) -> str:
    if decision.source == "author":
        nearest = str(decision.where).partition("; ")[0]
        return nearest if nearest in _LAYERS else "code"
    if decision.rule and decision.rule.position.number:
        return f"rule {decision.rule.position.number}"
    return "config" if _is_set(decision) else ""


def _why(decision: Decision) -> Iterator[str]:
    yield _place(decision)
    if decision.lock and decision.lock is not decision.rule:
        yield f"Locked by {decision.lock.where}"
    for lost in decision.overruled:
        verb = "Blocks" if lost in decision.blocked else "Overrules"
        yield f"{verb} {spell(lost.value)} from {_place(lost)}"


def _place(setting: Decision | Setting) -> str:
    return _LAYERS.get(str(setting.where), str(setting.where))
