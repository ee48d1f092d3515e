"""What the authoring forms leave on live DAGs, groups and tasks.

An object without a policy gets no attribute, so that Airflow treats it exactly as it would without us.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._core.policy import Layer, Layers

if TYPE_CHECKING:
    from ol_authoring._compat.objects import TaskGroup

KEYWORD = "lineage_policy"
ATTRIBUTE = "_lineage_marks"
#: What an operator's constructors were given, until the innermost one has run.
NOTES_ATTRIBUTE = "_lineage_notes"
GROUPS_ATTRIBUTE = "_lineage_group_marks"
CLASS_ATTRIBUTE = "_lineage_class_layers"


@dataclass(slots=True)
class OpenBlock:
    """One entry into a block. A later entry has a higher number."""

    number: int
    layer: Layer
    thread: int
    #: Whether anything was created inside it, and whether a DAG was.
    covers_something: bool = False
    covers_dag: bool = False


class EnteredGroup(NamedTuple):
    """A task group that was entered inside the block with this number."""

    number: int
    group_id: str | None


#: The open blocks and the groups entered inside them, the innermost first.
Stack = tuple[OpenBlock | EnteredGroup, ...]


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
    if marks != NONE:
        vars(obj)[ATTRIBUTE] = marks


def of_group(group: TaskGroup) -> Marks:
    own = getattr(group, ATTRIBUTE, None)
    found: Marks = own or getattr(group.dag, GROUPS_ATTRIBUTE, {}).get(group.group_id, NONE)
    return found


def put_on_group(group: TaskGroup, marks: Marks) -> None:
    # A copy of an Airflow 3 group keeps only its declared fields, so the DAG remembers them too.
    setattr(group, ATTRIBUTE, marks)
    vars(group.dag).setdefault(GROUPS_ATTRIBUTE, {})[group.group_id] = marks


def of_class(cls: type) -> Layers:
    """The layers on this very class, without those of its bases."""
    found: Layers = vars(cls).get(CLASS_ATTRIBUTE, ())
    return found
