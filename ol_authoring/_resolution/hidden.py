"""Finds the tasks and groups of a live or deserialized DAG that no event may name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ol_authoring._authoring import layering
from ol_authoring._compat import objects, targets
from ol_authoring._core.record import Record
from ol_authoring._core.target import Target
from ol_authoring._decisions.hidden import NONE_HIDDEN, Hidden, hidden_among
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import decide, recording

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG


def in_dag(book: Rulebook, dag: DAG) -> Hidden:
    """What a DAG hides. Its tasks are decided only if a rule or one of its layers asks for hiding."""
    if not book.may_hide and "hide_silenced_tasks" not in _record_of(dag).controls:
        return NONE_HIDDEN
    tasks = [
        (Target(dag.dag_id, task_id, groups=targets.group_ids(task)), is_hidden(book, dag, task_id))
        for task_id, task in dag.task_dict.items()
    ]
    return hidden_among(dag.dag_id, tasks)


def is_hidden(book: Rulebook, dag: DAG, task_id: str) -> bool:
    """Whether no event may name a task."""
    try:
        return decide.for_task(book, dag.task_dict[task_id], dag.dag_id, task_id).hidden
    except Exception:  # it is silent then, and may be meant to be hidden; its own events report the fault
        return True


def _record_of(dag: DAG) -> Record:
    if objects.is_serialized(dag):
        return recording.read(dag)
    return layering.record_of(dag)
