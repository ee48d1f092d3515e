"""The tasks and groups that no event may name."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ol_authoring._compat import objects, targets
from ol_authoring._core import policy
from ol_authoring._core.concurrency import cached_property
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import decide, recording

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG


def may_be_in(book: Rulebook, dag: DAG) -> bool:
    """Whether anything could hide a task of this DAG. The answer does not depend on the DAG's size."""
    if book.may_hide:
        return True
    if objects.is_serialized(dag):
        return recording.read(dag).may_hide
    return policy.was_ever_set("hide_silenced_tasks")


class HiddenIds:
    """The ids of a DAG's hidden tasks, and of the groups that hold nothing else.

    A task is decided when its id is asked for, as a task's event names few of the others.
    """

    def __init__(self, book: Rulebook, dag: DAG) -> None:
        self._book = book
        self._dag = dag
        self._answers: dict[str, bool] = {}

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        if name not in self._answers:
            self._answers[name] = self._is_hidden(name)
        return self._answers[name]

    def all(self) -> frozenset[str]:
        return frozenset(name for name in (*self._dag.task_dict, *self._tasks_by_group) if name in self)

    def __reduce__(self) -> tuple[Callable[[Iterable[str]], frozenset[str]], tuple[frozenset[str]]]:
        """Another process has no DAG to ask."""
        return frozenset, (self.all(),)

    def _is_hidden(self, name: str) -> bool:
        task = self._dag.task_dict.get(name)
        if task is None:
            return self._is_hidden_group(name)
        try:
            return decide.for_task(self._book, task, self._dag.dag_id, name).hidden
        except Exception:  # it is silent then, and may be meant to be hidden; its own events report the fault
            return True

    def _is_hidden_group(self, name: str) -> bool:
        """Every word of a text is asked about, so the usual answers do not go through all tasks."""
        group = objects.group_named(self._dag, name)
        if group is not None and any(task.task_id not in self for task in group.iter_tasks()):
            return False
        if group is None and objects.lacks_id(self._dag, name):
            return False
        return name in self._tasks_by_group and all(map(self.__contains__, self._tasks_by_group[name]))

    @cached_property
    def _tasks_by_group(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for task_id, task in self._dag.task_dict.items():
            for group_id in targets.group_ids(task):
                found.setdefault(group_id, []).append(task_id)
        return found
