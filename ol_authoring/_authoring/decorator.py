"""`@lineage_policy(...)`."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from dataclasses import replace
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, cast

from ol_authoring._airflow import objects
from ol_authoring._authoring import marks
from ol_authoring._authoring.functions import PolicyFunction
from ol_authoring._core.errors import PolicyError, brief
from ol_authoring._core.places import caller, place_of
from ol_authoring._core.policy import Controls, Layer, PolicyLike

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T", bound=Callable[..., Any])


class Decorator:
    """What `lineage_policy` returns. It can be given a name and used many times."""

    def __init__(self, layer: Layer) -> None:
        self._layer = layer

    def __call__(self, target: T, /) -> T:
        return cast("T", self._decorate(target, caller(sys._getframe(1))))

    def _decorate(self, target: Any, frame: FrameType) -> object:
        if objects.is_operator_class(target):
            return _on_class(target, replace(self._layer, kind="class"), frame)
        if rebuilt := objects.with_function(target, lambda body: PolicyFunction(body, self._layer)):
            return rebuilt
        if callable(target) and not inspect.isclass(target) and not objects.is_built(target):
            return PolicyFunction(target, self._layer)
        fix = "Put it on a function, a @dag, a @task, a @task_group or an operator class."
        if objects.is_built(target):
            fix = "For an object that exists already, use extend_global_openlineage_emission_policy()."
        raise PolicyError(f"{place_of(frame)}: @lineage_policy cannot decorate {brief(target)}. {fix}")

    if not TYPE_CHECKING:

        def __enter__(self, *args: object) -> NoReturn:
            raise PolicyError(
                f"{self._layer.where}: lineage_policy(...) is a decorator. "
                "In a `with` statement, use emission_policy(...)."
            )

        __exit__ = __enter__


def lineage_policy(policy: PolicyLike = None, /, **controls: Unpack[Controls]) -> Decorator:
    """A decorator for a `@dag`, a `@task`, a `@task_group`, an operator class or a plain function."""
    frame = caller(sys._getframe(1))
    if callable(policy):
        raise PolicyError(
            f"{place_of(frame)}: @lineage_policy needs parentheses and a policy. "
            "Write for example @lineage_policy(emit=False)."
        )
    return Decorator(marks.new_layer(policy, controls, "block", frame))


def _on_class(cls: type, layer: Layer, frame: FrameType) -> type:
    marks.warn_if_about_dag_events(layer)
    # A class statement binds its name only after its decorators ran. A class that has a name already
    # may be in use elsewhere, so the policy goes on a subclass that rules and events name alike.
    names = [*frame.f_locals.values(), *frame.f_globals.values(), objects.published_as(cls)]
    if any(value is cls for value in names):
        same = {"__module__": cls.__module__, "__qualname__": cls.__qualname__, "__doc__": cls.__doc__}
        own = vars(cls).get(marks.CLASS_ATTRIBUTE, ())
        cls = type(cls)(cls.__name__, (cls,), {**same, marks.CLASS_ATTRIBUTE: (layer, *own)})
    else:
        setattr(cls, marks.CLASS_ATTRIBUTE, (*vars(cls).get(marks.CLASS_ATTRIBUTE, ()), layer))
    return cls
