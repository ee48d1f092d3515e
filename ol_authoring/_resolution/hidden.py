"""Finds the tasks and groups of a live or deserialized DAG that no event may name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ol_authoring._authoring import layering
from ol_authoring._compat import objects, targets
from ol_authoring._core.record import Record
from ol_authoring._core.target import Target
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.hidden import DecidedTasks
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import decide, recording

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG


def tasks_of(book: Rulebook, dag: DAG | None) -> DecidedTasks:
    """A DAG's tasks are decided only if a rule or one of its layers asks for hiding."""
    if dag is None or not (book.may_hide or "hide_silenced_tasks" in _record_of(dag).controls):
        return DecidedTasks()
    tasks = [
        (Target(dag.dag_id, task_id, groups=targets.group_ids(task)), decided(book, dag, task_id))
        for task_id, task in dag.task_dict.items()
    ]
    return DecidedTasks(dag.dag_id, tasks)


def decided(book: Rulebook, dag: DAG, task_id: str) -> Decisions | None:
    try:
        return decide.for_task(book, dag.task_dict[task_id], dag.dag_id, task_id)
    except Exception:  # its own events report the fault
        return None


def _record_of(dag: DAG) -> Record:
    if objects.is_serialized(dag):
        return recording.read(dag)
    return layering.record_of(dag)
