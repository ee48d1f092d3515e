"""Recognises Airflow's objects and reads them, whichever version made them."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

from ol_authoring._compat import versions

if TYPE_CHECKING:
    # Airflow 2's classes and the serialized ones have the members that these stubs declare, too.
    from airflow.sdk.bases.operator import BaseOperator
    from airflow.sdk.definitions.dag import DAG as DAG
    from airflow.sdk.definitions.mappedoperator import MappedOperator as MappedOperator
    from airflow.sdk.definitions.taskgroup import TaskGroup as TaskGroup
    from airflow.sdk.definitions.xcom_arg import XComArg

    Task = BaseOperator | MappedOperator

ASSET_DEFINITIONS = ("AssetDefinition", "MultiAssetDefinition")
#: The attribute in which a seam leaves the DAG of an `@asset`.
DAG_OF_ASSET = "_lineage_dag"


def is_instance(obj: object, module: str, name: str) -> bool:
    """Test for a class of Airflow's without importing it. While it is not loaded, it has no instance."""
    return isinstance(obj, getattr(sys.modules.get(module), name, ()))


def is_serialized(obj: object) -> bool:
    return type(obj).__module__.startswith(versions.release().serialized_modules)


def is_dag(obj: object) -> TypeGuard[DAG]:
    if is_instance(obj, versions.modules().dag, "DAG"):
        return True
    return is_serialized(obj) and hasattr(obj, "task_dict")


def is_group(obj: object) -> TypeGuard[TaskGroup]:
    return is_instance(obj, versions.modules().group, "TaskGroup")


def is_task(obj: object) -> TypeGuard[Task]:
    at = versions.modules()
    if is_instance(obj, at.operator, "BaseOperator") or is_instance(obj, at.mapped, "MappedOperator"):
        return True
    return is_serialized(obj) and hasattr(obj, "task_type")


def is_xcom_arg(obj: object) -> TypeGuard[XComArg]:
    return is_instance(obj, versions.modules().xcom_arg, "XComArg")


def is_operator_class(obj: object) -> TypeGuard[type]:
    base = getattr(sys.modules.get(versions.modules().operator), "BaseOperator", ())
    return isinstance(obj, type) and issubclass(obj, base)


def dag_behind(obj: object) -> DAG | None:
    """The DAG itself, or the one that an `@asset` made."""
    if is_dag(obj):
        return obj
    module = versions.release().asset_decorators
    if module and any(is_instance(obj, module, name) for name in ASSET_DEFINITIONS):
        made: DAG | None = vars(obj).get(DAG_OF_ASSET)
        return made
    return None


def is_built(obj: object) -> bool:
    return is_dag(obj) or is_group(obj) or bool(tasks_behind(obj))


def tasks_behind(obj: object) -> list[Task]:
    """The task itself, or each task whose output an XComArg stands for."""
    if is_xcom_arg(obj):
        return list({id(task): task for task, _ in obj.iter_references()}.values())
    if is_task(obj):
        return [obj]
    return []


def groups_around(task: Task) -> list[TaskGroup]:
    """The nearest first, and last the DAG's root group, which has no id."""
    groups = []
    group = task.task_group
    while group is not None:
        # Airflow 2 links to a group weakly, so in a deep copy or a pickle the link leads to half of one.
        if getattr(group, "dag", None) is None and (dag := task.get_dag()) is not None:
            return _groups_down_to(task.task_id, dag.task_group)
        if not isinstance(group.group_id, str | None):  # a mock in a user's test has parents without end
            break
        groups.append(group)
        group = group.parent_group
    return groups


def _groups_down_to(task_id: str, group: TaskGroup) -> list[TaskGroup]:
    if task_id in group.children:
        return [group]
    for child in group.children.values():
        if is_group(child) and (below := _groups_down_to(task_id, child)):
            return [*below, group]
    return []


def groups_of(dag: DAG) -> Iterator[TaskGroup]:
    """Each group of a live DAG but its root."""
    waiting = [dag.task_group]
    while waiting:
        for node_id, child in waiting.pop().children.items():
            if node_id not in dag.task_dict and is_group(child):  # the first test is the quicker
                yield child
                waiting.append(child)


def is_mapped(task: object) -> TypeGuard[MappedOperator]:
    return type(task).__name__.endswith("MappedOperator") and hasattr(task, "partial_kwargs")


def is_mapped_instance(task: Task) -> bool:
    """Whether this is the operator that a worker built for one instance of a mapped task."""
    return bool(getattr(task, "_BaseOperator__from_mapped", False))


def class_of(task: Task) -> type:
    if is_mapped(task) and isinstance(task.operator_class, type):
        return task.operator_class
    return type(task)


def callable_name(task: Task) -> str:
    """The argument under which an operator takes the function that it runs. A loop's gate has its own."""
    if type(task).__name__ == "LoopGateOperator":
        return "until"
    return "python_callable"


def callable_of(task: Task) -> object:
    name = callable_name(task)
    function = getattr(task, name, None)
    if function is None and is_mapped(task):
        return task.partial_kwargs.get(name)
    return function


def running_context() -> Mapping[str, Any] | None:
    """The context of the task whose code is running, if one is."""
    module = sys.modules.get(versions.modules().task_context)
    contexts: list[Mapping[str, Any]] = getattr(module, "_CURRENT_CONTEXT", [])
    if not contexts:
        return None
    return contexts[-1]
