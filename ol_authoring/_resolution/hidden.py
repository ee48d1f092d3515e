"""The tasks and groups that no event may name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ol_authoring._compat import objects, targets
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import decide, recording

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task


def ids_in(book: Rulebook, dag: DAG) -> frozenset[str]:
    """The ids of a DAG's hidden tasks, and of the groups that hold nothing else."""
    if not book.may_hide and objects.is_serialized(dag) and not recording.read(dag).may_hide:
        return frozenset()
    tasks = {task_id for task_id, task in dag.task_dict.items() if _is_hidden(book, task, dag.dag_id)}
    if not tasks:
        return frozenset()
    with_hidden_task: set[str] = set()
    with_named_task: set[str] = set()
    for task_id, task in dag.task_dict.items():
        if task_id in tasks:
            with_hidden_task.update(targets.group_ids(task))
        else:
            with_named_task.update(targets.group_ids(task))
    return frozenset(tasks | (with_hidden_task - with_named_task))


def _is_hidden(book: Rulebook, task: Task, dag_id: str) -> bool:
    try:
        return decide.for_task(book, task, dag_id, task.task_id).hidden
    except Exception:  # it is silent then, and may be meant to be hidden; its own events report the fault
        return True
