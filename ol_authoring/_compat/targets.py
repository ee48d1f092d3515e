"""A task or a DAG, live or deserialized, as the plain data that rules are matched against."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

from ol_authoring._compat import objects
from ol_authoring._core.target import Target

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task

_CACHE_SIZE = 1024


def of_dag(dag: DAG, dag_id: str) -> Target:
    # `dag.owner` would fail on a task whose owner is None.
    owners = {owner for task in dag.task_dict.values() for owner in _owners(task)}
    return Target(dag_id, tags=_tags(dag), owners=tuple(sorted(owners)))


def of_task(task: Task, dag_id: str, task_id: str) -> Target:
    return Target(
        dag_id,
        task_id,
        _operator(task),
        _bases(objects.class_of(task)),
        _tags(task.get_dag()),
        _owners(task),
        group_ids(task),
    )


def group_ids(task: Task) -> tuple[str, ...]:
    """The ids of the groups around a task, the nearest first."""
    return tuple([group_id for group in objects.groups_around(task) if (group_id := group.group_id)])


def _operator(task: Task) -> str:
    """The concrete class's full name, as the provider spells it."""
    if objects.is_serialized(task) or objects.is_mapped(task):
        return f"{task._task_module}.{task.task_type}"  # type: ignore[union-attr]
    return _full_name(type(task))


@lru_cache(_CACHE_SIZE)
def _bases(cls: type) -> tuple[str, ...]:
    """The operator classes between this one and BaseOperator, which no rule is meant to stand for."""
    between = [base for base in cls.__mro__[1:] if base.__name__ != "BaseOperator"]
    return tuple(_full_name(base) for base in between if objects.is_operator_class(base))


def _full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def _tags(dag: DAG | None) -> tuple[str, ...]:
    if dag is None or not dag.tags:
        return ()
    return tuple(dag.tags)


def _owners(task: Task) -> tuple[str, ...]:
    return _split(str(task.owner or ""))


@lru_cache(_CACHE_SIZE)
def _split(listed: str) -> tuple[str, ...]:
    return tuple(owner.strip() for owner in listed.split(",") if owner.strip())
