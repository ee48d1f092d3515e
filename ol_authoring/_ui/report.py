"""What the tab says about one DAG, as data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._core.findings import Finding
from ol_authoring._core.patterns import SlowPatternError
from ol_authoring._core.record import RecordError
from ol_authoring._decisions import summary
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._decisions.summary import Senders
from ol_authoring._resolution import decide
from ol_authoring._resolution.asked_backend import AskedBackend
from ol_authoring._ui import notices, reasons
from ol_authoring._ui.notices import Notice

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG


class Answer(NamedTuple):
    """What a task, or the DAG itself, sends and why. Tasks with equal answers share a row."""

    #: Each kind that may leave, with its masks.
    leaving: tuple[tuple[str, tuple[str, ...]], ...] = ()
    why: reasons.Why = reasons.Why()
    notices: tuple[Notice, ...] = ()
    #: Whether it is silent, and named in no other event either.
    is_hidden: bool = False
    is_undecided: bool = False
    #: That of the broken rule which withholds its events.
    fault: Finding | None = None

    @property
    def kinds(self) -> list[str]:
        return [kind for kind, _ in self.leaving]

    @property
    def masks(self) -> str:
        return summary.masks_in_words({mask for _, masks in self.leaving for mask in masks})


class TaskRow(NamedTuple):
    answer: Answer
    ids: list[str]


class Remark(NamedTuple):
    """A notice that is given once, with all that it is about."""

    notice: Notice
    is_about_dag: bool = False
    task_ids: Sequence[str] = ()


class Report(NamedTuple):
    dag_id: str
    #: What the reader must know before the summary.
    alerts: Sequence[Notice]
    senders: Mapping[str, Senders] = {}
    remarks: Sequence[Remark] = ()
    dag: Answer | None = None
    tasks: Sequence[TaskRow] = ()
    #: The backend that it is about, and for each that can be chosen, whether it gets less than others may.
    backend: str | None = None
    backends: Mapping[str, bool] = {}

    @property
    def leaving(self) -> list[str]:
        return [kind for kind, senders in self.senders.items() if senders]


def of_missing(dag_id: str) -> Report:
    return Report(dag_id, [notices.about_missing_dag(dag_id)])


def of_dag(book: Rulebook, dag: DAG, backend: str | None = None, *, with_causes: bool) -> Report:
    """`with_causes` says whether the reader may see the rules of other DAGs."""
    alerts = list(notices.about_all_events(book, with_causes=with_causes))
    asked = AskedBackend(book, backend)
    shared_answer = cache(partial(_answer, book))
    common: set[Decisions] = set()

    def answer_for(decided: Callable[..., Decisions], *target: object) -> Answer:
        try:
            common.add(decisions := decided(book, *target))
            return shared_answer(asked.tighten(decisions))
        except SlowPatternError as error:
            notice = notices.about_slow_regex(error, with_causes=with_causes)
            return Answer(notices=(notice,), is_undecided=True)

    ids_by_answer: dict[Answer, list[str]] = {}
    try:
        own = answer_for(decide.for_dag, dag, dag.dag_id)
        for task_id, task in sorted(dag.task_dict.items()):
            answer = answer_for(decide.for_task, task, dag.dag_id, task_id)
            ids_by_answer.setdefault(answer, []).append(task_id)
    except RecordError as error:
        return Report(dag.dag_id, [*alerts, notices.about_record(error)])
    rows = sorted((TaskRow(*pair) for pair in ids_by_answer.items()), key=_rank)
    faults = dict.fromkeys(filter(None, [answer.fault for answer in (own, *ids_by_answer)]))
    alerts += [notices.about_broken_rule(fault, with_causes=with_causes) for fault in faults]
    of_each_task = [dict(row.answer.leaving) for row in rows for _ in row.ids]
    senders = summary.senders_by_kind(dict(own.leaving), of_each_task)
    remarks = [*_remarks(own, rows), *map(Remark, notices.about_configuration(book, with_causes=with_causes))]
    choices = {}
    if backend or any(decisions.backend_rules for decisions in common):
        less = asked.getting_less(common)
        choices = {name: name in less for name in asked.choices}
        remarks += [Remark(Notice("warning", "", text)) for text in asked.warnings()]
    return Report(dag.dag_id, alerts, senders, remarks, own, rows, backend, choices)


def _answer(book: Rulebook, decisions: Decisions) -> Answer:
    if book.unreadable and not book.sources.disabled:  # the alert has the cause, for those who may see it
        decisions = decisions.silenced("the unreadable rules")
    about = tuple(notices.about_decisions(decisions))
    leaving = tuple(summary.leaving(decisions).items())
    return Answer(leaving, reasons.why(decisions), about, decisions.hidden, fault=decisions.fault)


def _rank(row: TaskRow) -> tuple[int, int]:
    """Those that send most come first, and among them the exceptions before the bulk."""
    return -len(row.answer.leaving), len(row.ids)


def _remarks(own: Answer, rows: Sequence[TaskRow]) -> list[Remark]:
    ids_by_notice: dict[Notice, list[str]] = {notice: [] for notice in own.notices}
    for answer, ids in rows:
        for notice in dict.fromkeys(answer.notices):
            ids_by_notice.setdefault(notice, []).extend(ids)
    remarks = [Remark(notice, notice in own.notices, sorted(ids)) for notice, ids in ids_by_notice.items()]
    return sorted(remarks, key=lambda remark: remark.notice.level != "error")
