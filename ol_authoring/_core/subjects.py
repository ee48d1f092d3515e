"""A task or a DAG with its decisions, as the lint and the snapshot see it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ol_authoring._core.merge import Outcome

#: Airflow names a DAG file's module after a hash of its absolute path.
PATH_HASH = re.compile(r"(?<=^unusual_prefix_)[0-9a-f]{40}")


class Subject(NamedTuple):
    dag_id: str
    #: None for the DAG itself.
    task_id: str | None
    file: str
    outcome: Outcome
    operator: str = ""
    #: The full names of the operator's base classes, the nearest first.
    bases: tuple[str, ...] = ()
    #: Whether `enable_lineage()` was called on it.
    opted_in: bool = False

    @property
    def name(self) -> str:
        return name_of(self.dag_id, self.task_id)


def name_of(dag_id: str, task_id: str | None) -> str:
    return dag_id if task_id is None else f"{dag_id}.{task_id}"


def by_dag(subjects: Iterable[Subject]) -> dict[str, list[Subject]]:
    groups: dict[str, list[Subject]] = {}
    for subject in subjects:
        groups.setdefault(subject.dag_id, []).append(subject)
    return groups


def mention(subjects: Sequence[Subject]) -> str:
    """The first subject's name, and how many others there are."""
    return subjects[0].name + (f" and {len(subjects) - 1} more" if len(subjects) > 1 else "")


def portable_operator(operator: str) -> str:
    """An operator's name without what depends on where its DAG file lies."""
    return PATH_HASH.sub("*", operator)
