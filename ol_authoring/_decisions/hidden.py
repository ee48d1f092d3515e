"""The tasks and groups of a DAG that no event may name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ol_authoring._core.target import Target


class Hidden(NamedTuple):
    dag_id: str = ""
    #: The ids of the hidden tasks, and of the groups that hold no other.
    ids: frozenset[str] = frozenset()
    #: The ids of all other tasks and groups. None if they are not known.
    shown: frozenset[str] | None = None

    def covers_instance(self, task_id: str) -> bool:
        """Whether a run's states must not name a task. One that the DAG has lost counts as hidden."""
        return task_id in self.ids or (self.shown is not None and task_id not in self.shown)


NONE_HIDDEN = Hidden()


def hidden_among(dag_id: str, tasks: Iterable[tuple[Target, bool]]) -> Hidden:
    """`tasks` has each task of the DAG, and whether it is hidden."""
    hidden: set[str] = set()
    shown: set[str] = set()
    for target, is_hidden in tasks:
        ids = hidden if is_hidden else shown
        ids.update((str(target.task_id), *target.groups))
    return Hidden(dag_id, frozenset(hidden - shown), frozenset(shown))
