"""Recognises Airflow's DAGs, groups, tasks and decorators, and reads them, whichever version made them."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeGuard

import attrs

from ol_authoring._compat import versions
from ol_authoring._compat.patching import Function
from ol_authoring._rules.scopes import Target

if TYPE_CHECKING:
    # Airflow 2's classes and the serialized ones have the members that these stubs declare, too.
    from airflow.sdk.bases.operator import BaseOperator
    from airflow.sdk.definitions.dag import DAG as DAG
    from airflow.sdk.definitions.mappedoperator import MappedOperator as MappedOperator
    from airflow.sdk.definitions.taskgroup import TaskGroup as TaskGroup
    from airflow.sdk.definitions.xcom_arg import XComArg

    Task = BaseOperator | MappedOperator
else:  # for annotations, which must not import Airflow
    DAG = MappedOperator = Task = TaskGroup = object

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


def dag_of(obj: object) -> DAG | None:
    """The DAG itself, or the one that an `@asset` made."""
    if is_dag(obj):
        return obj
    module = versions.release().asset_decorators
    if module and any(is_instance(obj, module, name) for name in ASSET_DEFINITIONS):
        made: DAG | None = vars(obj).get(DAG_OF_ASSET)
        return made
    return None


def tasks_of(obj: object) -> list[Task]:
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


_MAX_FRAMES = 20


class ContainerInProgress(NamedTuple):
    """A DAG or a group, and the decorated function that is filling it."""

    container: object
    body: object


def with_function(factory: Any, change: Callable[[Function], Function]) -> object | None:
    """A copy of a `@task`, `@task_group` or `@dag` around a changed function; None for anything else."""
    copy: object = None
    if is_instance(factory, versions.modules().task_decorator, "_TaskDecorator"):
        copy = attrs.evolve(factory, function=change(factory.function), kwargs=dict(factory.kwargs))
    elif _is_group_factory(factory):
        copy = attrs.evolve(factory, function=change(factory.function))
    elif type(factory) is types.FunctionType and _is_dag_factory(factory.__code__, factory.__globals__):
        copy = _rebuilt_dag_factory(factory, change)
    return copy


def _rebuilt_dag_factory(factory: types.FunctionType, change: Callable[[Function], Function]) -> Function:
    # Wrapping the factory from outside would make our file the DAG's `fileloc`.
    cells = dict(zip(factory.__code__.co_freevars, factory.__closure__ or (), strict=True))
    function = change(cells["f"].cell_contents)
    cells["f"] = types.CellType(function)
    rebuilt = types.FunctionType(factory.__code__, factory.__globals__, closure=tuple(cells.values()))
    functools.update_wrapper(rebuilt, factory)
    vars(rebuilt)["__wrapped__"] = function
    return rebuilt


def container_in_progress(frame: types.FrameType | None) -> ContainerInProgress | None:
    """What the nearest `@dag` or `@task_group` above `frame` is building."""
    defining_groups = ("airflow.sdk.definitions.", versions.modules().group_decorator)
    for _ in range(_MAX_FRAMES):
        if frame is None:
            break
        code, module = frame.f_code, frame.f_globals
        if _is_dag_factory(code, module):
            return ContainerInProgress(frame.f_locals.get("dag_obj"), frame.f_locals["f"])
        if str(module.get("__name__")).startswith(defining_groups) and (building := _group_built_in(frame)):
            return building
        frame = frame.f_back
    return None


def _group_built_in(frame: types.FrameType) -> ContainerInProgress | None:
    """The group and its body, if the frame has a `@task_group` at hand and a group to fill.

    Airflow runs the body from one function for a call or `.expand`, and from another for `.loop`. Going by
    what a frame holds, and not by its name, also covers the next such function.
    """
    held = list(frame.f_locals.values())
    group = next(filter(is_group, held), None)
    factory = next(filter(_is_group_factory, held), None)
    if group is None or factory is None:
        return None
    return ContainerInProgress(group, factory.function)


def _is_group_factory(obj: object) -> bool:
    return is_instance(obj, versions.modules().group_decorator, "_TaskGroupFactory")


def _is_dag_factory(code: types.CodeType, module: Mapping[str, object]) -> bool:
    return code.co_name == "factory" and module.get("__name__") == versions.modules().dag


def published_as(obj: object) -> object:
    """What an object's module holds under the object's name."""
    found: object = sys.modules.get(getattr(obj, "__module__", ""))
    for name in getattr(obj, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found


_CACHE_SIZE = 1024

Bases = Mapping[str, tuple[str, ...]]


def dag_target(dag: DAG, dag_id: str) -> Target:
    # `dag.owner` would fail on a task whose owner is None.
    of_all = {owner for task in dag.task_dict.values() for owner in owners_of(task)}
    return Target(dag_id, tags=tuple(dag.tags or ()), owners=tuple(sorted(of_all)))


def task_target(task: Task, dag_id: str, task_id: str, recorded: Bases | None = None) -> Target:
    """A deserialized task has no class. For one, `recorded` is what its DAG's record lists."""
    operator = _operator_name(task)
    if recorded is not None:
        bases = recorded.get(operator)
    elif is_serialized(task):
        bases = None
    else:
        bases = _bases(class_of(task), operator)
    tags = tuple(getattr(task.get_dag(), "tags", None) or ())
    return Target(dag_id, task_id, operator, bases, tags, owners_of(task), group_ids(task))


def target_key(task: Task) -> object:
    """It is quick, and equal for two tasks of a DAG only if their targets differ in nothing but the id."""
    if hasattr(task, "_task_module"):  # mapped or deserialized, so its type is not its operator
        return class_of(task), _operator_name(task), repr(task.owner), id(task.task_group)
    return type(task), repr(task.owner), id(task.task_group)


def bases_in(dag: DAG) -> Bases:
    """Those of a live DAG's operators, by the name that each has once it is deserialized."""
    found: dict[str, set[tuple[str, ...]]] = {}
    for task in dag.task_dict.values():
        cls = class_of(task)
        # Where a class overrides `task_type`, Airflow 3 stores that, and Airflow 2 the class's own name.
        for operator in (full_name(cls), f"{cls.__module__}.{task.task_type}"):
            found.setdefault(operator, set()).add(_bases(cls, operator))
    # A factory can make unlike classes of one name. Their bases then count as not known.
    return {operator: variants.pop() for operator, variants in found.items() if len(variants) == 1}


def group_ids(task: Task) -> tuple[str, ...]:
    """The ids of the groups around a task, the nearest first."""
    return tuple([group_id for group in groups_around(task) if (group_id := group.group_id)])


def _operator_name(task: Task) -> str:
    """The concrete class's full name, as the provider spells it."""
    if is_serialized(task) or is_mapped(task):
        return f"{task._task_module}.{task.task_type}"  # type: ignore[union-attr]
    return full_name(type(task))


@lru_cache(_CACHE_SIZE)
def _bases(cls: type, operator: str) -> tuple[str, ...]:
    """Every other name that the class goes by, those of mixins too."""
    names = dict.fromkeys(full_name(base) for base in cls.__mro__[:-1])
    return tuple(name for name in names if name != operator)


def full_name(cls: type) -> str:
    return f"{cls.__module__}.{cls.__name__}"


def owners_of(task: Task) -> tuple[str, ...]:
    owner = task.owner or ""
    # `str()` of an enum's member would give its name, and Airflow stores its value.
    listed = owner if isinstance(owner, str) else str(owner)
    return tuple([name.strip() for name in listed.split(",") if name.strip()])


#: Those whose content events send as the DAG's code.
_SHARED = ("inlets", "outlets", "executor_config")
_at_start: dict[str, str] = {}


def note_shared_attributes(task: object) -> None:
    _at_start.update(dict.fromkeys(_SHARED, ""))
    with suppress(Exception):  # a user's repr must not fail the task. All then count as changed
        _at_start.update(_shared_attributes(task))


def changed_in_place(task: object) -> list[str]:
    """The names of those that differ from when the task in this process started."""
    now = _shared_attributes(task)
    changed = [name for name, before in _at_start.items() if now[name] != before]
    return [*changed, *(f"{name}_list" for name in changed)]  # from 2.21 on, the provider lists assets twice


def _shared_attributes(task: object) -> dict[str, str]:
    return {name: repr(getattr(task, name, None) or None) for name in _SHARED}
