"""The seams that take the `lineage_policy` keyword and note the blocks around each new object."""

from __future__ import annotations

import functools
import logging
import sys
from collections.abc import Callable, Mapping
from types import FrameType
from typing import TYPE_CHECKING, Any

from ol_authoring._airflow import objects
from ol_authoring._authoring import blocks, functions, layering, marks
from ol_authoring._authoring.marks import KEYWORD, Marks
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import caller, place_of
from ol_authoring._core.policy import Layer, Layers, Policy

if TYPE_CHECKING:
    from airflow.sdk.bases.decorator import _TaskDecorator
    from airflow.sdk.bases.operator import BaseOperator
    from airflow.sdk.definitions.mappedoperator import MappedOperator, OperatorPartial

    from ol_authoring._airflow.objects import DAG, Task, TaskGroup

log = logging.getLogger("ol_authoring")
Function = Callable[..., Any]


def operator_init(original: Function) -> Function:
    def __init__(self: BaseOperator, *args: Any, **kwargs: Any) -> None:
        given = kwargs.pop(KEYWORD, None)
        original(self, *args, **kwargs)
        defaults = kwargs.get("default_args")
        if given is not None or (defaults and KEYWORD in defaults) or blocks.any_open():
            _mark_operator(self, given, _policy_in(defaults), caller(sys._getframe(1), self))

    functools.update_wrapper(__init__, original)
    # The metaclass finds the outermost constructor by comparing `__wrapped__` with the bare function.
    vars(__init__)["__wrapped__"] = vars(original)["__wrapped__"]
    return __init__


def _mark_operator(task: BaseOperator, given: object, default: object, frame: FrameType) -> None:
    if _is_probe(task.task_id):
        return
    inherited = _inherited(task)
    given, default = (None if value is inherited else value for value in (given, default))
    if not objects.is_unmapped(task):
        own = Marks(keyword=_keyword(given, frame), defaults=marks.layers_for(default, "task", frame))
        _put(task, own._replace(blocks=blocks.cover()))
    elif given is not None:
        # The task is running by now, and lineage must not fail it.
        try:
            _put(task, Marks(keyword=_keyword(given, frame)))
        except (PolicyError, Warning) as error:
            log.error("%s: its events are withheld: %s", task.task_id, error)
            _put(task, Marks(keyword=(Layer(Policy(emit=False), "task", "an invalid policy"),)))


def operator_partial(original: Function) -> Function:
    def partial(cls: type[BaseOperator], *args: Any, **kwargs: Any) -> OperatorPartial:
        given, default = kwargs.pop(KEYWORD, None), _policy_in(kwargs.get("default_args"))
        own = None
        if given is not None or default is not None:
            frame = caller(sys._getframe(1))
            own = Marks(keyword=_keyword(given, frame), defaults=marks.layers_for(default, "task", frame))
        result: OperatorPartial = original(cls, *args, **kwargs)
        if own:
            result.kwargs[KEYWORD] = own
        return result

    return partial


def mapped_made(original: Function) -> Function:
    def __attrs_post_init__(self: MappedOperator) -> None:
        # Anything but our own Marks is a DAG's or group's default, which Airflow 2 copies in here.
        carried = self.partial_kwargs.pop(KEYWORD, None)
        original(self)
        _put(self, (carried if isinstance(carried, Marks) else marks.NONE)._replace(blocks=blocks.cover()))

    return __attrs_post_init__


def decorator_made(original: Function) -> Function:
    def __attrs_post_init__(self: _TaskDecorator) -> None:
        if self.kwargs.get(KEYWORD) is not None:
            own = Marks(keyword=_keyword(self.kwargs[KEYWORD], caller(sys._getframe(1))))
            self.kwargs = {**self.kwargs, KEYWORD: own}
        original(self)

    return __attrs_post_init__


def decorator_override(original: Function) -> Function:
    def override(self: _TaskDecorator, **kwargs: Any) -> Any:
        if KEYWORD in kwargs:
            frame = caller(sys._getframe(1))
            layers = _keyword(kwargs[KEYWORD], frame) + _keyword(self.kwargs.get(KEYWORD), frame)
            kwargs[KEYWORD] = Marks(keyword=layers)
        return original(self, **kwargs)

    return override


def decorator_partial(original: Function) -> Function:
    def partial(self: _TaskDecorator, **kwargs: Any) -> Any:
        if KEYWORD in kwargs:
            self = self.override(**{KEYWORD: kwargs.pop(KEYWORD)})
        return original(self, **kwargs)

    return partial


def decorator_expand(original: Function) -> Function:
    def _expand(self: _TaskDecorator, *args: Any, **kwargs: Any) -> Any:
        result = original(self, *args, **kwargs)
        if (default := _policy_in(self.kwargs.get("default_args"))) is not None:
            layers = marks.layers_for(default, "task", caller(sys._getframe(1)))
            _put(result.operator, marks.of(result.operator)._replace(defaults=layers))
        return result

    return _expand


def expand(original: Function) -> Function:
    def checked(self: object, /, *args: Any, **kwargs: Any) -> Any:
        rows = args[0] if args else kwargs.get("kwargs")
        for row in (kwargs, *(rows if isinstance(rows, (list, tuple)) else ())):
            if isinstance(row, Mapping) and (KEYWORD in row or _maps_a_policy(row)):
                raise PolicyError(
                    f"{place_of(caller(sys._getframe(1)))}: a policy cannot be mapped, as it holds for every "
                    "instance of a task. Give it to .partial(lineage_policy=...), or use a block."
                )
        return original(self, *args, **kwargs)

    return checked


def _maps_a_policy(row: Mapping[Any, Any]) -> bool:
    for key, has_policy in (
        ("python_callable", lambda value: functions.layers_of(value, "task")),
        ("default_args", _policy_in),
    ):
        given = row.get(key)
        if any(map(has_policy, given if isinstance(given, (list, tuple)) else [given])):
            return True
    return False


def group_made(original: Function) -> Function:
    def made(self: TaskGroup, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        if self.parent_group is None:  # a DAG's root
            return
        if KEYWORD in self.default_args:
            layering.own_default_layers(self)
        if stack := blocks.cover():
            marks.put_on_group(self, Marks(blocks=stack))

    return made


def group_entered(original: Function) -> Function:
    def __enter__(self: TaskGroup) -> Any:
        result = original(self)
        blocks.enter_group(self.group_id)
        return result

    return __enter__


def group_left(original: Function) -> Function:
    def __exit__(self: TaskGroup, *args: Any) -> Any:
        blocks.leave_group(self.group_id)
        return original(self, *args)

    return __exit__


def dag_made(original: Function) -> Function:
    def __attrs_post_init__(self: DAG) -> None:
        original(self)
        _mark_dag(self)

    return __attrs_post_init__


def root_made(original: Function) -> Function:
    def create_root(cls: type[TaskGroup], dag: DAG) -> Any:
        _mark_dag(dag)
        return original(cls, dag)

    return create_root


def dag_converted(original: Function) -> Function:
    def from_sdk_dag(cls: type[DAG], dag: DAG) -> Any:
        converted: DAG = original(cls, dag)
        ours = (marks.ATTRIBUTE, marks.GROUPS_ATTRIBUTE)
        vars(converted).update({name: value for name, value in vars(dag).items() if name in ours})
        return converted

    return from_sdk_dag


def _mark_dag(dag: DAG) -> None:
    layering.default_layers(dag.default_args, "DAG")
    if blocks.any_open() and not _is_probe(dag.dag_id):
        _put(dag, Marks(blocks=blocks.cover(dag=True)))


def _is_probe(name: str) -> bool:
    """Whether Airflow builds this object to learn which attributes to serialize. Ours must not be one."""
    frame: FrameType | None = sys._getframe(1) if name == "test" else None
    while frame is not None and frame.f_code.co_name != "get_serialized_fields":
        frame = frame.f_back
    return frame is not None


def _inherited(task: Task) -> object:
    """The policy that Airflow merges into a task's `default_args` from its group or DAG."""
    for parent in (task.task_group, objects.dag_of(task)):
        if parent is not None and KEYWORD in parent.default_args:
            return parent.default_args[KEYWORD]
    return None


def _policy_in(default_args: object) -> object:
    return default_args.get(KEYWORD) if isinstance(default_args, Mapping) else None


def _keyword(given: object, frame: FrameType) -> Layers:
    return given.keyword if isinstance(given, Marks) else marks.layers_for(given, "task", frame)


def _put(obj: object, own: Marks) -> None:
    if any(own):
        marks.put(obj, own)
