"""`@lineage_policy(...)`, and the function that it returns, which is the original in every other way."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Coroutine, Generator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

import wrapt
from typing_extensions import Unpack

from ol_authoring._authoring import blocks, marks
from ol_authoring._authoring.layering import new_layer, warn_if_about_dag_events
from ol_authoring._authoring.marks import OpenBlock
from ol_authoring._compat import objects
from ol_authoring._compat.patching import Function
from ol_authoring._core.errors import PolicyError, author_place, brief, calling_frame
from ol_authoring._core.policy import Controls, Layer, PolicyLike

if TYPE_CHECKING:
    from ol_authoring._authoring.dag_seams import Definition

T = TypeVar("T", bound="Callable[..., Any] | Definition")


def lineage_policy(policy: PolicyLike = None, /, **controls: Unpack[Controls]) -> Decorator:
    """A decorator for a `@dag`, a `@task`, a `@task_group`, an `@asset`, an operator class or a function.

    It can stand above or below Airflow's own decorator. On a plain function it covers what the
    function creates, and any task whose callable it is.

    Args:
        policy: A `Policy`, or a dict of controls.
        **controls: Any of those that `Controls` lists. They are layered over `policy`.

    Raises:
        PolicyError: A control is wrong, or policies cannot be enforced in this installation.

    Example:
        >>> @lineage_policy(include_run_conf=False)
        ... @dag(schedule=None)
        ... def payroll():
        ...     BashOperator(task_id="export", bash_command="./export")
        >>> explain(payroll().get_task("export"))["include_run_conf"].value
        False
    """
    place = author_place()
    if callable(policy):
        raise PolicyError(
            f"{place}: @lineage_policy needs parentheses and a policy. "
            "Write for example @lineage_policy(emit=False)."
        )
    return Decorator(new_layer(policy, "block", place, controls))


class Decorator:
    """What `lineage_policy` returns. It can be given a name and used many times."""

    def __init__(self, layer: Layer) -> None:
        self._layer = layer

    def __call__(self, target: T, /) -> T:
        return cast("T", self._decorate(target))

    def _decorate(self, target: object) -> object:
        if objects.is_operator_class(target):
            return _on_class(target, replace(self._layer, level="class"))
        if rebuilt := objects.with_function(target, lambda body: PolicyFunction(body, self._layer)):
            return rebuilt
        if not objects.is_dag(target) and (dag := objects.dag_of(target)):  # an `@asset`
            own = marks.of(dag)
            marks.put(dag, own._replace(decorators=(*own.decorators, replace(self._layer, level="DAG"))))
            return target
        if objects.is_dag(target) or objects.is_group(target) or objects.tasks_of(target):
            fix = "For an object that exists already, use extend_global_openlineage_emission_policy()."
        elif callable(target) and not inspect.isclass(target):
            return PolicyFunction(target, self._layer)
        else:
            fix = "Put it on a function, a @dag, a @task, a @task_group, an @asset or an operator class."
        raise PolicyError(f"{author_place()}: @lineage_policy cannot decorate {brief(target)}. {fix}")

    if not TYPE_CHECKING:

        def __enter__(self, *args: object) -> NoReturn:
            raise PolicyError(
                f"{self._layer.place}: lineage_policy(...) is a decorator. "
                "In a `with` statement, use emission_policy(...)."
            )

        __exit__ = __enter__


def _on_class(cls: type, layer: Layer) -> type:
    warn_if_about_dag_events(layer)
    if not _is_already_bound(cls):
        setattr(cls, marks.CLASS_ATTRIBUTE, (*marks.of_class(cls), layer))
        return cls
    # The class may be in use elsewhere, so the policy goes on a subclass that rules and events name alike.
    namespace = {
        "__module__": cls.__module__,
        "__qualname__": cls.__qualname__,
        "__doc__": cls.__doc__,
        marks.CLASS_ATTRIBUTE: (layer, *marks.of_class(cls)),
    }
    metaclass = type(cls)
    return metaclass(cls.__name__, (cls,), namespace)


def _is_already_bound(cls: type) -> bool:
    """False where we decorate a `class` statement, whose name is bound only afterwards."""
    frame = calling_frame()
    named = [*frame.f_locals.values(), *frame.f_globals.values(), objects.published_as(cls)]
    return any(value is cls for value in named)


_Reduced = str | tuple[object, ...]


class _RunInBlock(marks.Carrier):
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
        building = objects.container_in_progress(sys._getframe(2))
        if building is None or building.container is None or self not in marks.search_carriers(building.body):
            return
        container, body = building
        block.covers_something = True
        if objects.is_dag(container):
            block.covers_dag = True
            own = marks.of(container)
            own = own._replace(decorators=marks.search_layers(body, "DAG"), blocks=(block, *own.blocks))
            marks.put(container, own)
        elif objects.is_group(container):
            own = marks.of_group(container)
            own = own._replace(decorators=marks.search_layers(body, "group"), blocks=(block, *own.blocks))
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
            return marks.with_note(super().__getattribute__(name), self._self_layer)
        return super().__getattribute__(name)

    def __copy__(self) -> PolicyFunction:
        return self

    def __deepcopy__(self, memo: object) -> PolicyFunction:
        return self

    def __reduce_ex__(self, protocol: object) -> _Reduced:
        if objects.published_as(self) is self:
            return str(self.__qualname__)
        return _with_policy, (self.__wrapped__, self._self_layer)


def _with_policy(function: Function, layer: Layer) -> PolicyFunction:
    """pickle cannot name the class where wrapt runs without its C extension."""
    return PolicyFunction(function, layer)
