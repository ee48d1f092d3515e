"""A function that carries a policy, and stays the function it was in every other way."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from typing import Any

import wrapt

from ol_authoring._authoring import blocks, carried, marks
from ol_authoring._authoring.given import warn_if_about_dag_events
from ol_authoring._authoring.marks import OpenBlock
from ol_authoring._compat import factories, objects
from ol_authoring._compat.patching import Function
from ol_authoring._core.policy import Layer

_Reduced = str | tuple[object, ...]


class _RunInBlock(carried.Carrier):
    """The wrapper that wrapt calls in place of a decorated function."""

    def __call__(
        self, function: Function, instance: object, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> object:
        with blocks.opened(self.layers["block"]) as block:
            self._mark_container(block)
            result = function(*args, **kwargs)
        if block.covers_something and not block.covers_dag:
            warn_if_about_dag_events(block.layer)
        if inspect.isgeneratorfunction(function):
            return self._step_through(result)
        if inspect.iscoroutine(result):
            return self._wait_for(result)
        return result

    def _mark_container(self, block: OpenBlock) -> None:
        """If this is the body of a `@dag` or `@task_group`, the policy is that DAG's or group's own."""
        building = factories.being_built(sys._getframe(2))
        if (
            building is None
            or building.container is None
            or self not in carried.carriers_behind(building.body)
        ):
            return
        container, body = building
        block.covers_something = True
        if objects.is_dag(container):
            block.covers_dag = True
            own = marks.of(container)
            own = own._replace(decorators=carried.layers_behind(body, "DAG"), blocks=(block, *own.blocks))
            marks.put(container, own)
        elif objects.is_group(container):
            own = marks.of_group(container)
            own = own._replace(decorators=carried.layers_behind(body, "group"), blocks=(block, *own.blocks))
            marks.put_on_group(container, own)

    def _step_through(
        self, generator: Generator[object, object, object]
    ) -> Generator[object, object, object]:
        # The block is closed at each yield, or it would cover what the consumer creates.
        step: Callable[[Any], object] = generator.send
        received: object = None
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

    async def _wait_for(self, coroutine: Coroutine[object, object, object]) -> object:
        with blocks.opened(self.layers["block"]):
            return await coroutine


class _BoundPolicyFunction(wrapt.BoundFunctionWrapper):  # type: ignore[type-arg]
    def __copy__(self) -> _BoundPolicyFunction:
        return self

    def __deepcopy__(self, memo: object) -> _BoundPolicyFunction:
        return self

    def __reduce_ex__(self, protocol: object) -> _Reduced:
        return getattr, (self._self_instance, self.__name__)


class PolicyFunction(wrapt.FunctionWrapper):  # type: ignore[type-arg]
    """Unlike wrapt's own wrapper it can be copied and pickled, as Airflow does to callables."""

    __bound_function_wrapper__ = _BoundPolicyFunction

    def __init__(self, function: Function, layer: Layer) -> None:
        super().__init__(function, _RunInBlock(layer))
        self._self_layer = layer

    def __getattribute__(self, name: str) -> Any:
        if name == "__dict__":
            return carried.with_note(super().__getattribute__(name), self._self_layer)
        return super().__getattribute__(name)

    def __copy__(self) -> PolicyFunction:
        return self

    def __deepcopy__(self, memo: object) -> PolicyFunction:
        return self

    def __reduce_ex__(self, protocol: object) -> _Reduced:
        if factories.published_as(self) is self:
            return str(self.__qualname__)
        return _with_policy, (self.__wrapped__, self._self_layer)


def _with_policy(function: Function, layer: Layer) -> PolicyFunction:
    """pickle cannot name the class where wrapt runs without its C extension."""
    return PolicyFunction(function, layer)
