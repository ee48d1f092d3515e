"""Recognises Airflow's objects and reads them, whichever version made them."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

from ol_authoring._airflow import versions

if TYPE_CHECKING:
    # Airflow 2's classes and the serialized ones have the members that these stubs declare, too.
    from airflow.sdk.bases.operator import BaseOperator
    from airflow.sdk.definitions.dag import DAG as DAG
    from airflow.sdk.definitions.mappedoperator import MappedOperator
    from airflow.sdk.definitions.taskgroup import TaskGroup as TaskGroup

    Task = BaseOperator | MappedOperator

_MAX_FRAMES = 20


def _class(module: str, name: str) -> Any:
    """A class of Airflow's, or no class at all if its module is not loaded and it can have no instance."""
    return getattr(sys.modules.get(module), name, ())


def is_serialized(obj: object) -> bool:
    module = type(obj).__module__
    return module.startswith("airflow.serialization.") or (
        module == "airflow.models.mappedoperator" and versions.airflow() >= (3, 1)
    )


def is_dag(obj: object) -> TypeGuard[DAG]:
    live = isinstance(obj, _class(versions.modules().dag, "DAG"))
    return live or (is_serialized(obj) and hasattr(obj, "task_dict"))


def is_group(obj: object) -> TypeGuard[TaskGroup]:
    return isinstance(obj, _class(versions.modules().group, "TaskGroup"))


def is_task(obj: object) -> TypeGuard[Task]:
    at = versions.modules()
    live = isinstance(obj, (_class(at.operator, "BaseOperator"), _class(at.mapped, "MappedOperator")))
    return live or (is_serialized(obj) and hasattr(obj, "task_type"))


def is_operator_class(obj: object) -> TypeGuard[type]:
    return isinstance(obj, type) and issubclass(obj, _class(versions.modules().operator, "BaseOperator"))


def is_built(obj: object) -> bool:
    return is_dag(obj) or is_group(obj) or bool(tasks_behind(obj))


def tasks_behind(obj: Any) -> list[Task]:
    """The task itself, or each task whose output an XComArg stands for."""
    if isinstance(obj, _class(versions.modules().xcom_arg, "XComArg")):
        return list({id(task): task for task, _ in obj.iter_references()}.values())
    return [obj] if is_task(obj) else []


def dag_of(task: Task) -> DAG | None:
    return task.get_dag()


def is_mapped(task: object) -> TypeGuard[MappedOperator]:
    return type(task).__name__.endswith("MappedOperator") and hasattr(task, "partial_kwargs")


def is_unmapped(task: Task) -> bool:
    """Whether this is the operator that a worker built for one instance of a mapped task."""
    return bool(getattr(task, "_BaseOperator__from_mapped", False))


def class_of(task: Task) -> type:
    cls = task.operator_class if is_mapped(task) else None
    return cls if isinstance(cls, type) else type(task)


def operator_name(task: Any) -> str:
    """The concrete class's full name, as the provider spells it."""
    if is_serialized(task) or is_mapped(task):
        return f"{task._task_module}.{task.task_type}"
    return f"{type(task).__module__}.{type(task).__name__}"


def callable_of(task: Task) -> object:
    function = getattr(task, "python_callable", None)
    return task.partial_kwargs.get("python_callable") if function is None and is_mapped(task) else function


def published_as(obj: object) -> object:
    """What an object's module holds under the object's name."""
    found: object = sys.modules.get(getattr(obj, "__module__", ""))
    for name in getattr(obj, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found


def with_function(target: Any, change: Callable[[Any], Any]) -> object:
    """A copy of a `@task`, `@task_group` or `@dag` around a changed function; None for anything else."""
    import attrs

    at = versions.modules()
    if isinstance(target, _class(at.task_decorator, "_TaskDecorator")):
        return attrs.evolve(target, function=change(target.function), kwargs=dict(target.kwargs))
    if isinstance(target, _class(at.group_decorator, "_TaskGroupFactory")):
        return attrs.evolve(target, function=change(target.function))
    if type(target) is not types.FunctionType or not _is_dag_factory(target.__code__, target.__globals__):
        return None
    # Wrapping the factory from outside would make our file the DAG's `fileloc`.
    cells = dict(zip(target.__code__.co_freevars, target.__closure__ or (), strict=True))
    function = change(cells["f"].cell_contents)
    cells["f"] = types.CellType(function)
    factory = types.FunctionType(target.__code__, target.__globals__, closure=tuple(cells.values()))
    functools.update_wrapper(factory, target)
    vars(factory)["__wrapped__"] = function
    return factory


def being_built(frame: types.FrameType | None) -> tuple[object, object]:
    """The DAG or group whose decorated function is running at `frame`, and that function."""
    for _ in range(_MAX_FRAMES):
        if frame is None:
            break
        code, module = frame.f_code, frame.f_globals
        if _is_dag_factory(code, module):
            return frame.f_locals.get("dag_obj"), frame.f_locals["f"]
        if code.co_name == "_create_task_group" and module["__name__"] == versions.modules().group_decorator:
            return frame.f_locals.get("task_group"), frame.f_locals["self"].function
        frame = frame.f_back
    return None, None


def _is_dag_factory(code: types.CodeType, module: Mapping[str, Any]) -> bool:
    return code.co_name == "factory" and module.get("__name__") == versions.modules().dag


def running_context() -> Mapping[str, Any] | None:
    """The context of the task whose code is running, if one is."""
    contexts = getattr(sys.modules.get(versions.modules().task_context), "_CURRENT_CONTEXT", None)
    return contexts[-1] if contexts else None
