"""What the authoring forms leave on live DAGs, groups and tasks.

An object without a policy gets no attribute, so that Airflow treats it exactly as it would without us.
"""

from __future__ import annotations

from dataclasses import dataclass
from types import FrameType
from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._airflow import seams
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import place_of, warn_at
from ol_authoring._core.policy import Kind, Layer, Layers, as_policy, trusted

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import TaskGroup

KEYWORD = "lineage_policy"
ATTRIBUTE = "_lineage_marks"
GROUPS_ATTRIBUTE = "_lineage_group_marks"
CLASS_ATTRIBUTE = "_lineage_class_layers"


@dataclass(slots=True)
class Opening:
    """One entry into a block. A later opening has a higher tick."""

    tick: int
    layer: Layer
    thread: int
    covered: bool = False
    covered_dag: bool = False


class Entered(NamedTuple):
    """A task group entered inside the block with this tick."""

    tick: int
    group_id: str | None


#: The open blocks, the innermost first.
Stack = tuple[Opening | Entered, ...]


class Marks(NamedTuple):
    """An object's own layers by form, each the nearest first, and the blocks it was created in."""

    extends: Layers = ()
    keyword: Layers = ()
    decorators: Layers = ()
    defaults: Layers = ()
    blocks: Stack = ()


NONE = Marks()


def of(obj: object) -> Marks:
    found: Marks = vars(obj).get(ATTRIBUTE, NONE)
    return found


def put(obj: object, marks: Marks) -> None:
    vars(obj)[ATTRIBUTE] = marks


def of_group(group: TaskGroup) -> Marks:
    own = getattr(group, ATTRIBUTE, None)
    found: Marks = own or getattr(group.dag, GROUPS_ATTRIBUTE, {}).get(group.group_id, NONE)
    return found


def put_on_group(group: TaskGroup, marks: Marks) -> None:
    # A copy of an Airflow 3 group keeps only its declared fields, so the DAG remembers them too.
    setattr(group, ATTRIBUTE, marks)
    vars(group.dag).setdefault(GROUPS_ATTRIBUTE, {})[group.group_id] = marks


def new_layer(given: object, controls: object, kind: Kind, frame: FrameType) -> Layer:
    """Check what an author wrote at `frame`, and that it can be enforced."""
    policy = as_policy(given, frame)
    if controls:
        policy |= as_policy(controls, frame)
    if fault := seams.first_fault():
        raise PolicyError(f"{place_of(frame)}: this policy cannot be enforced: {fault}")
    return Layer(policy, kind, place_of(frame))


def layers_for(given: object, kind: Kind, frame: FrameType) -> Layers:
    """The layer for the value of a `lineage_policy` keyword or default, if it has one."""
    if given is None:
        return ()
    if isinstance(given, Layer):  # taken from another object's `default_args`
        given = trusted(dict(given.policy.controls))
    layer = new_layer(given, None, kind, frame)
    if kind != "DAG":
        warn_if_about_dag_events(layer)
    return (layer,)


def warn_if_about_dag_events(layer: Layer) -> None:
    """For a layer that is known to cover no DAG."""
    if DAG_EVENTS in layer.policy.controls:
        warn_at(layer.where, f"{DAG_EVENTS!r} has no effect here, as no DAG is covered. Set it on the DAG.")
