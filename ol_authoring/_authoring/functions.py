"""A function that carries a policy, and stays the function it was in every other way."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Coroutine, Generator
from dataclasses import replace
from typing import Any, get_args

import wrapt

from ol_authoring._airflow import objects
from ol_authoring._authoring import blocks, marks
from ol_authoring._authoring.marks import Opening
from ol_authoring._core.policy import Kind, Layer, Layers

_MAX_WRAPPERS = 100


class _Cover:
    """Runs a function inside a block."""

    def __init__(self, layer: Layer) -> None:
        self.layers = {kind: replace(layer, kind=kind) for kind in get_args(Kind)}

    def __call__(self, function: Callable[..., Any], instance: object, args: Any, kwargs: Any) -> Any:
        with blocks.opened(self.layers["block"]) as opening:
            self._adopt(opening)
            result = function(*args, **kwargs)
        if opening.covered and not opening.covered_dag:
            marks.warn_if_about_dag_events(opening.layer)
        if inspect.isgeneratorfunction(function):
            return self._step_through(result)
        return self._wait_for(result) if inspect.iscoroutine(result) else result

    def _adopt(self, opening: Opening) -> None:
        """If this is the body of a `@dag` or `@task_group`, the policy is that DAG's or group's own."""
        owner, body = objects.being_built(sys._getframe(2))
        if owner is None or self not in _covers(body):
            return
        opening.covered = True
        if objects.is_dag(owner):
            opening.covered_dag = True
            own = marks.of(owner)
            marks.put(owner, own._replace(decorators=layers_of(body, "DAG"), blocks=(opening, *own.blocks)))
        elif objects.is_group(owner):
            own = marks.of_group(owner)
            own = own._replace(decorators=layers_of(body, "group"), blocks=(opening, *own.blocks))
            marks.put_on_group(owner, own)

    def _step_through(self, generator: Generator[Any, Any, Any]) -> Generator[Any, Any, Any]:
        # The block is closed at each yield, or it would cover what the consumer creates.
        step: Callable[[Any], Any] = generator.send
        received: Any = None
        while True:
            try:
                with blocks.opened(self.layers["block"]):
                    item = step(received)
            except StopIteration as stop:
                return stop.value
            try:
                step, received = generator.send, (yield item)
            except BaseException as error:
                step, received = generator.throw, error

    async def _wait_for(self, coroutine: Coroutine[Any, Any, Any]) -> Any:
        with blocks.opened(self.layers["block"]):
            return await coroutine


class _BoundPolicyFunction(wrapt.BoundFunctionWrapper):  # type: ignore[type-arg]
    def __copy__(self) -> _BoundPolicyFunction:
        return self

    def __deepcopy__(self, memo: object) -> _BoundPolicyFunction:
        return self

    def __reduce_ex__(self, protocol: object) -> Any:
        return getattr, (self._self_instance, self.__name__)


class PolicyFunction(wrapt.FunctionWrapper):  # type: ignore[type-arg]
    """Unlike wrapt's own wrapper it can be copied and pickled, as Airflow does to callables."""

    __bound_function_wrapper__ = _BoundPolicyFunction

    def __init__(self, function: Callable[..., Any], layer: Layer) -> None:
        super().__init__(function, _Cover(layer))
        self._self_layer = layer

    def __copy__(self) -> PolicyFunction:
        return self

    def __deepcopy__(self, memo: object) -> PolicyFunction:
        return self

    def __reduce_ex__(self, protocol: object) -> Any:
        name = getattr(self, "__qualname__", "")
        if objects.published_as(self) is self:
            return name
        return PolicyFunction, (self.__wrapped__, self._self_layer)


def layers_of(function: object, kind: Kind) -> Layers:
    """The policies on a callable, the one nearest to its `def` first."""
    return tuple(cover.layers[kind] for cover in _covers(function))


def _covers(function: object) -> list[_Cover]:
    found: list[_Cover] = []
    for _ in range(_MAX_WRAPPERS):
        if function is None:
            break
        cover = getattr(function, "_self_wrapper", None)
        if isinstance(cover, _Cover) and cover not in found:
            found.insert(0, cover)
        if type(function) is functools.partial:
            function = function.func
        else:
            function = getattr(function, "__wrapped__", None)
    return found
