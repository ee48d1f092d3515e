"""A policy for objects that are already built."""

from __future__ import annotations

import sys
from collections.abc import Iterator, ValuesView
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from ol_authoring._airflow import objects
from ol_authoring._authoring import marks
from ol_authoring._core.errors import PolicyError, brief
from ol_authoring._core.places import caller, warn_at
from ol_authoring._core.policy import Controls, Layer, PolicyLike

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")


def extend_global_openlineage_emission_policy(
    obj: T, policy: PolicyLike = None, /, **controls: Unpack[Controls]
) -> T:
    """Layer a policy over a DAG, task group, task or XComArg, or over a list of them. Returns `obj`."""
    layer = marks.new_layer(policy, controls, "task", caller(sys._getframe(1)))
    targets = list(_targets(obj, layer.where))  # all are checked before any is changed
    if not targets:
        warn_at(layer.where, "this policy covers nothing: the list is empty.")
    elif not any(objects.is_dag(target) for target in targets):
        marks.warn_if_about_dag_events(layer)
    for target in targets:
        _extend(target, layer)
    return obj


def _targets(obj: object, where: str) -> Iterator[object]:
    if isinstance(obj, (list, tuple, set, frozenset, ValuesView)):
        for item in obj:
            yield from _targets(item, where)
    elif objects.is_serialized(obj):
        raise PolicyError(f"{where}: {brief(obj)} comes from the database. Set its policy in DAG code.")
    elif objects.is_dag(obj) or objects.is_group(obj):
        yield obj
    elif tasks := objects.tasks_behind(obj):
        yield from tasks
    else:
        raise PolicyError(
            f"{where}: a policy cannot be set on {brief(obj)}. Pass a DAG, a task group, a task, an XComArg "
            "or a list of them. For a decorated function or a .partial(), pass what calling or expanding "
            "it returns."
        )


def _extend(target: object, layer: Layer) -> None:
    if objects.is_group(target):
        own = marks.of_group(target)
        marks.put_on_group(target, own._replace(extends=(replace(layer, kind="group"), *own.extends)))
    else:
        own = marks.of(target)
        layer = replace(layer, kind="DAG") if objects.is_dag(target) else layer
        marks.put(target, own._replace(extends=(layer, *own.extends)))
