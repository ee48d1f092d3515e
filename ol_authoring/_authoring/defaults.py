"""The policy in the `default_args` of a DAG or a group."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ol_authoring._authoring import marks
from ol_authoring._authoring.given import bare, layers_for
from ol_authoring._authoring.marks import KEYWORD
from ol_authoring._core.places import Place, author_place
from ol_authoring._core.policy import Layer, Layers, Level, Policy, as_policy

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, TaskGroup


def policy_in(default_args: object) -> object:
    """What stands under our keyword, or None."""
    if default_args and isinstance(default_args, Mapping):
        return default_args.get(KEYWORD)
    return None


def has_keyword(container: DAG | TaskGroup) -> bool:
    """Airflow lets `default_args` be None, or any other false value."""
    default_args = container.default_args
    return bool(default_args) and isinstance(default_args, Mapping) and KEYWORD in default_args


def replace_with_layer(default_args: dict[str, object], level: Level, place: Place) -> Layers:
    """Check the policy in an object's own copy of `default_args`, and note where it was given."""
    given = policy_in(default_args)
    if given is None:
        return ()
    if not isinstance(given, Layer):
        (given,) = layers_for(given, level, place)
        default_args[KEYWORD] = given
    return (given,)


def keep_in_override(override: dict[str, object], replaced: Mapping[str, object]) -> None:
    """The `default_args` of an `.override` replace the decorator's whole, and would drop its policy."""
    earlier = policy_in(replaced.get("default_args"))
    if earlier is None or "default_args" not in override:
        return
    given = override["default_args"] or {}
    if isinstance(given, Mapping):
        override["default_args"] = {**given, KEYWORD: combined(earlier, policy_in(given), author_place())}


def combined(farther: object, nearer: object, place: Place) -> Policy:
    """One policy for two values of our keyword."""
    return as_policy(bare(farther), place) | as_policy(bare(nearer), place)


def is_inherited(group: TaskGroup) -> bool:
    """A group's `default_args` include its parent's, whose policy is not its own."""
    parent = group.parent_group
    return parent is not None and policy_in(group.default_args) is policy_in(parent.default_args)


def of_dag(dag: DAG) -> Layers:
    """If the DAG's `default_args` were replaced by some without a policy, the first policy still applies."""
    if not has_keyword(dag):
        return marks.of(dag).defaults
    return _layers(dag.default_args[KEYWORD], "DAG", dag)


def of_group(group: TaskGroup) -> Layers:
    if group.dag is None or not has_keyword(group) or is_inherited(group):
        return marks.of_group(group).defaults
    return _layers(group.default_args[KEYWORD], "group", group.dag)


def file_of(dag: DAG) -> Place:
    """The place of something in a DAG whose own line is not known."""
    return Place(dag.fileloc, 1)


def _layers(given: object, level: Level, dag: DAG) -> Layers:
    if isinstance(given, Layer):
        return (given,)
    return layers_for(given, level, file_of(dag))  # it was put there after the object was made
