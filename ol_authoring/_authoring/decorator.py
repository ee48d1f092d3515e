"""`@lineage_policy(...)`."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

from ol_authoring._authoring import marks
from ol_authoring._authoring.functions import PolicyFunction
from ol_authoring._authoring.given import new_layer, warn_if_about_dag_events
from ol_authoring._compat import factories, objects
from ol_authoring._core.errors import PolicyError, brief
from ol_authoring._core.places import author_place, calling_frame
from ol_authoring._core.policy import Controls, Layer, PolicyLike

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ol_authoring._authoring.seams.assets import Definition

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
        if rebuilt := factories.with_function(target, lambda body: PolicyFunction(body, self._layer)):
            return rebuilt
        if not objects.is_dag(target) and (dag := objects.dag_behind(target)):  # an `@asset`
            own = marks.of(dag)
            marks.put(dag, own._replace(decorators=(*own.decorators, replace(self._layer, level="DAG"))))
            return target
        if objects.is_built(target):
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
    named = [*frame.f_locals.values(), *frame.f_globals.values(), factories.published_as(cls)]
    return any(value is cls for value in named)
