"""A policy for objects that are already built."""

from collections.abc import Iterator, ValuesView
from dataclasses import replace
from typing import TypeVar

from typing_extensions import Unpack

from ol_authoring._authoring import marks
from ol_authoring._authoring.layering import new_layer, warn_if_about_dag_events
from ol_authoring._compat import objects
from ol_authoring._core.errors import Place, PolicyError, author_place, brief, warn_at
from ol_authoring._core.policy import Controls, Layer, PolicyLike

T = TypeVar("T")


def extend_global_openlineage_emission_policy(
    obj: T, policy: PolicyLike = None, /, **controls: Unpack[Controls]
) -> T:
    """Layer a policy over objects that exist already, in DAG code or in a cluster policy.

    Args:
        obj: A DAG, an `@asset`, a task group, a task or an XComArg, or a list of them.
        policy: A `Policy`, or a dict of controls.
        **controls: Any of those that `Controls` lists. They are layered over `policy`.

    Returns:
        `obj` itself.

    Raises:
        PolicyError: A control is wrong, or `obj` cannot have a policy. Nothing is changed then.

    Example:
        >>> load = BashOperator(task_id="load", bash_command="./load")
        >>> _ = extend_global_openlineage_emission_policy(load, include_source_code=False)
        >>> explain(load)["include_source_code"].value
        False
    """
    layer = new_layer(policy, "task", author_place(), controls)
    covered = list(_objects_in(obj, layer.place))  # all are checked before any is changed
    if not covered:
        warn_at(layer.place, "this policy covers nothing: the list is empty.")
    elif not any(map(objects.is_dag, covered)):
        warn_if_about_dag_events(layer)
    for each in covered:
        _extend(each, layer)
    return obj


def _objects_in(obj: object, place: Place) -> Iterator[object]:
    if isinstance(obj, (list, tuple, set, frozenset, ValuesView)):
        for item in obj:
            yield from _objects_in(item, place)
    elif objects.is_serialized(obj):
        raise PolicyError(f"{place}: {brief(obj)} comes from the database. Set its policy in DAG code.")
    elif dag := objects.dag_of(obj):
        yield dag
    elif objects.is_group(obj):
        yield obj
    elif tasks := objects.tasks_of(obj):
        yield from tasks
    else:
        raise PolicyError(
            f"{place}: a policy cannot be set on {brief(obj)}. Pass a DAG, an @asset, a task group, a task, "
            "an XComArg or a list of them. For a decorated function or a .partial(), pass what "
            "calling or expanding it returns."
        )


def _extend(obj: object, layer: Layer) -> None:
    if objects.is_group(obj):
        own = marks.of_group(obj)
        marks.put_on_group(obj, own._replace(extends=(replace(layer, level="group"), *own.extends)))
        return
    if objects.is_dag(obj):
        layer = replace(layer, level="DAG")
    own = marks.of(obj)
    marks.put(obj, own._replace(extends=(layer, *own.extends)))
