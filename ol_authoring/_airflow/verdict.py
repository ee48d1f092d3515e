"""A decision made ready for the events it governs, and which one governs here and now."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ol_authoring._airflow import audit, decide, objects, recording, settings
from ol_authoring._core.merge import Outcome
from ol_authoring._core.redaction.plan import Plan, plan_for
from ol_authoring._core.rulebook import Rulebook

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG, Task

T = TypeVar("T")


class Verdict(NamedTuple):
    """Plain data, so that it can follow an event into another process."""

    subject: str
    emit: bool
    plan: Plan | None = None
    on_dag_run: bool = False


@dataclass
class Occasion:
    """One call into the provider that may emit. The resolver that it calls fills in the verdict."""

    #: Gives the DAG run. It is called only if the run is needed, as it can be costly.
    run: Callable[[], Any] = lambda: None
    verdict: Verdict | None = None


class Running(NamedTuple):
    task: Task
    run: Any


occasion: ContextVar[Occasion | None] = ContextVar("ol_authoring.occasion", default=None)
#: The task that this process last started. Its callbacks run outside any task context.
started: Running | None = None


@contextmanager
def during(new: Occasion) -> Iterator[Occasion]:
    token = occasion.set(new)
    try:
        yield new
    finally:
        occasion.reset(token)


def call_under(verdict: Verdict | None, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
    with during(Occasion(verdict=verdict)):
        return function(*args, **kwargs)


def running() -> Running | None:
    context = objects.running_context()
    return Running(context["task"], context.get("dag_run")) if context else started


def current() -> Verdict:
    """The verdict for an event that is being emitted."""
    if (now := occasion.get()) is not None:
        if now.verdict is None:
            raise RuntimeError("the provider emitted an event without asking for a decision")
        return now.verdict
    if (owner := running()) is not None:
        return on_task(owner.task, owner.task.dag_id, owner.task.task_id, lambda: owner.run)[1]
    book, subject = settings.rulebook(fresh=True), "an event of no task"
    outcome = book.for_unowned()
    audit.decided(book, subject, outcome)
    return Verdict(subject, outcome.flag("emit"), plan_for(outcome))


def on_task(task: Task, dag_id: str, task_id: str, run: Callable[[], Any]) -> tuple[Outcome, Verdict]:
    book, subject = settings.rulebook(fresh=True), f"{dag_id}.{task_id}"
    outcome = decide.task(book, task, dag_id, task_id)
    audit.decided(book, subject, outcome)
    return outcome, _verdict(book, subject, outcome, objects.dag_of(task), task, run)


def on_dag(dag: DAG | None, dag_id: str, run: Callable[[], Any]) -> tuple[Outcome, Verdict]:
    book = settings.rulebook(fresh=True)
    outcome = decide.dag(book, dag, dag_id)
    audit.decided(book, dag_id, outcome)
    return outcome, _verdict(book, dag_id, outcome, dag, None, run)._replace(on_dag_run=True)


def _verdict(
    book: Rulebook, subject: str, outcome: Outcome, dag: DAG | None, task: Task | None, run: Callable[[], Any]
) -> Verdict:
    if not outcome.flag("emit"):
        return Verdict(subject, emit=False)
    conf = None if outcome.flag("include_run_conf") else run().conf
    plan = plan_for(
        outcome,
        conf=conf,
        attributes=getattr(task, "__dict__", {}),
        renderers=getattr(task, "template_fields_renderers", None) or {},
    )
    if dag is not None and (hidden := hidden_in(book, dag)):
        plan = replace(plan or Plan(), dag_id=dag.dag_id, hidden=hidden)
    return Verdict(subject, True, plan)


def hidden_in(book: Rulebook, dag: DAG) -> frozenset[str]:
    """The ids of a DAG's hidden tasks, and of the groups that hold nothing else."""
    if not book.may_hide and objects.is_serialized(dag) and not recording.read(dag).may_hide:
        return frozenset()
    hidden = {task_id for task_id, task in dag.task_dict.items() if _is_hidden(book, task, dag.dag_id)}
    in_all: Counter[str] = Counter()
    in_hidden: Counter[str] = Counter()
    for task_id, task in dag.task_dict.items() if hidden else ():
        group = task.task_group
        while group is not None and group.group_id:
            in_all[group.group_id] += 1
            in_hidden[group.group_id] += task_id in hidden
            group = group.parent_group
    return frozenset(hidden | {group_id for group_id, n in in_hidden.items() if n == in_all[group_id]})


def _is_hidden(book: Rulebook, task: Task, dag_id: str) -> bool:
    try:
        return decide.task(book, task, dag_id, task.task_id).hidden
    except Exception:  # it is silent then, and may be meant to be hidden; its own events report the fault
        return True
