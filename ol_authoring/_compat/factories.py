"""What `@dag`, `@task_group` and `@task` make of a function."""

from __future__ import annotations

import functools
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import attrs

from ol_authoring._compat import objects, versions
from ol_authoring._compat.patching import Function

_MAX_FRAMES = 20


class Building(NamedTuple):
    """A DAG or a group, and the decorated function that is filling it."""

    container: object
    body: object


def with_function(factory: Any, change: Callable[[Function], Function]) -> object | None:
    """A copy of a `@task`, `@task_group` or `@dag` around a changed function; None for anything else."""
    copy: object = None
    if objects.is_instance(factory, versions.modules().task_decorator, "_TaskDecorator"):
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


def being_built(frame: types.FrameType | None) -> Building | None:
    """What the nearest `@dag` or `@task_group` above `frame` is building."""
    for _ in range(_MAX_FRAMES):
        if frame is None:
            break
        code, module = frame.f_code, frame.f_globals
        if _is_dag_factory(code, module):
            return Building(frame.f_locals.get("dag_obj"), frame.f_locals["f"])
        if _defines_groups(module) and (building := _group_built_in(frame)):
            return building
        frame = frame.f_back
    return None


def _defines_groups(module: Mapping[str, object]) -> bool:
    return str(module.get("__name__")).startswith(
        ("airflow.sdk.definitions.", versions.modules().group_decorator)
    )


def _group_built_in(frame: types.FrameType) -> Building | None:
    """The group and its body, if the frame has a `@task_group` at hand and a group to fill.

    Airflow runs the body from one function for a call or `.expand`, and from another for `.loop`. Going by
    what a frame holds, and not by its name, also covers the next such function.
    """
    held = list(frame.f_locals.values())
    group = next(filter(objects.is_group, held), None)
    factory = next(filter(_is_group_factory, held), None)
    if group is None or factory is None:
        return None
    return Building(group, factory.function)


def _is_group_factory(obj: object) -> bool:
    return objects.is_instance(obj, versions.modules().group_decorator, "_TaskGroupFactory")


def _is_dag_factory(code: types.CodeType, module: Mapping[str, object]) -> bool:
    return code.co_name == "factory" and module.get("__name__") == versions.modules().dag


def published_as(obj: object) -> object:
    """What an object's module holds under the object's name."""
    found: object = sys.modules.get(getattr(obj, "__module__", ""))
    for name in getattr(obj, "__qualname__", "").split("."):
        found = getattr(found, name, None)
    return found
