"""What rules are matched against."""

from __future__ import annotations

from typing import NamedTuple


class Target(NamedTuple):
    """A task or a DAG, as plain data."""

    dag_id: str
    #: None for the DAG itself.
    task_id: str | None = None
    #: The full name of the task's class.
    operator: str | None = None
    #: Those of its base classes, the nearest first. None for a stored task whose record lacks them.
    bases: tuple[str, ...] | None = ()
    #: The DAG's tags.
    tags: tuple[str, ...] = ()
    #: The task's owners. A DAG has those of all its tasks.
    owners: tuple[str, ...] = ()
    #: The ids of the groups around the task, the nearest first.
    groups: tuple[str, ...] = ()

    @property
    def is_dag(self) -> bool:
        return self.task_id is None

    @property
    def name(self) -> str:
        """The DAG's id, or `dag_id.task_id`. It is also the job's name in events."""
        if self.is_dag:
            return self.dag_id
        return f"{self.dag_id}.{self.task_id}"
