"""The policy in the `default_args` of a DAG or a group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ol_authoring._authoring.given import layers_for
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._core.places import Place
from ol_authoring._core.policy import Layer, Layers, Level

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, TaskGroup


def policy_in(default_args: object) -> object:
    """What stands under our keyword, or None."""
    if isinstance(default_args, Mapping):
        return default_args.get(KEYWORD)
    return None


def replace_with_layer(default_args: dict[str, object], level: Level, place: Place) -> None:
    """Check the policy in an object's own copy of `default_args`, and note where it was given."""
    given = policy_in(default_args)
    if given is not None and not isinstance(given, Layer):
        (default_args[KEYWORD],) = layers_for(given, level, place)


def is_inherited(group: TaskGroup) -> bool:
    """A group's `default_args` include its parent's, whose policy is not its own."""
    parent = group.parent_group
    return parent is not None and policy_in(group.default_args) is policy_in(parent.default_args)


def of_dag(dag: DAG) -> Layers:
    return _layers(dag.default_args, "DAG", dag)


def of_group(group: TaskGroup) -> Layers:
    if group.dag is None or is_inherited(group):
        return ()
    return _layers(group.default_args, "group", group.dag)


def file_of(dag: DAG) -> Place:
    """The place of something in a DAG whose own line is not known."""
    return Place(dag.fileloc, 1)


def _layers(default_args: Mapping[str, object], level: Level, dag: DAG) -> Layers:
    if not default_args or KEYWORD not in default_args:
        return ()
    given = default_args[KEYWORD]
    if isinstance(given, Layer):
        return (given,)
    return layers_for(given, level, file_of(dag))  # it was put there after the object was made
