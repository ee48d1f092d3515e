"""The tasks and groups of a DAG that no event may name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ol_authoring._core.target import Target
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.decision import Decisions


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


class DecidedTasks(NamedTuple):
    """All tasks of a DAG, or None if nothing can hide one. A task that cannot be decided has None."""

    dag_id: str = ""
    tasks: Sequence[tuple[Target, Decisions | None]] | None = None

    def hidden(self, backend: Backend | None = None) -> Hidden:
        if self.tasks is None:
            return NONE_HIDDEN
        hidden: set[str] = set()
        shown: set[str] = set()
        for target, decisions in self.tasks:
            ids = hidden if is_hidden(decisions, backend) else shown
            ids.update((str(target.task_id), *target.groups))
        return Hidden(self.dag_id, frozenset(hidden - shown), frozenset(shown))


def is_hidden(decisions: Decisions | None, backend: Backend | None) -> bool:
    """A task that cannot be decided is silent, and may be meant to be hidden."""
    return decisions is None or tightened(decisions, backend).hidden
