"""The layers of a live task or DAG, the nearest first.

They are gathered when asked for, not when the object is made, so the order of calls never matters.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from ol_authoring._authoring import carried, defaults, marks
from ol_authoring._authoring.marks import CLASS_ATTRIBUTE, EnteredGroup, OpenBlock, Stack
from ol_authoring._compat import objects
from ol_authoring._core.policy import Layers
from ol_authoring._core.record import Record

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG, Task, TaskGroup


def of_dag(dag: DAG) -> Layers:
    own = marks.of(dag)
    layers = own.extends + own.decorators + defaults.of_dag(dag)
    for block in _blocks_in(own.blocks):
        layers += (block.layer,)
    return layers


def of_task(task: Task, dag: DAG | None) -> Layers:
    if dag is None:
        return _of_task(task, (), ())
    return _of_task(task, of_dag(dag), marks.of(dag).blocks)


def record_of(dag: DAG) -> Record:
    layers, stack = of_dag(dag), marks.of(dag).blocks
    tasks = {task_id: _of_task(task, layers, stack) for task_id, task in dag.task_dict.items()}
    return Record(layers, tasks)


def _of_task(task: Task, dag_layers: Layers, dag_stack: Stack) -> Layers:
    return _own(task) + _between(task, dag_stack) + dag_layers + _of_class(objects.class_of(task))


def _own(task: Task) -> Layers:
    own = marks.of(task)
    decorators = carried.layers_of(objects.callable_of(task), "task")
    # Those that its function had at first stay, as a cluster policy may have wrapped it since.
    decorators += tuple(layer for layer in own.decorators if layer not in decorators)
    return own.extends + own.keyword + decorators + own.defaults


def _of_class(cls: type) -> Layers:
    if not hasattr(cls, CLASS_ATTRIBUTE):
        return ()
    return tuple(layer for base in cls.__mro__ for layer in marks.of_class(base))


class _Ranked(NamedTuple):
    """A block, or a group inside it. The higher the block's number and then the depth, the nearer."""

    block_number: int
    depth: int
    layers: Layers


def _between(task: Task, dag_stack: Stack) -> Layers:
    """The layers of the blocks and groups between a task and its DAG, the innermost first."""
    stack = marks.of(task).blocks
    groups = [group for group in objects.groups_around(task) if _is_marked(group)]
    if not groups and not stack:
        return ()
    ranked = _ranked_groups(groups, stack) + _ranked_blocks(groups, stack, dag_stack)
    return tuple(layer for entry in sorted(ranked, reverse=True) for layer in entry.layers)


def _is_marked(group: TaskGroup) -> bool:
    return marks.of_group(group) is not marks.NONE or defaults.has_keyword(group)


def _ranked_groups(groups: list[TaskGroup], stack: Stack) -> list[_Ranked]:
    """A group lies just inside the last block that was open when it was created or entered."""
    entered_in = {
        entry.group_id: entry.number for entry in reversed(stack) if isinstance(entry, EnteredGroup)
    }
    ranked = []
    block_number = 0
    for depth, group in enumerate(reversed(groups), 1):
        own = marks.of_group(group)
        created_in = [entry.number for entry in own.blocks]
        block_number = max(block_number, entered_in.get(group.group_id, 0), *created_in)
        ranked.append(_Ranked(block_number, depth, own.extends + own.decorators + defaults.of_group(group)))
    return ranked


def _ranked_blocks(groups: list[TaskGroup], stack: Stack, dag_stack: Stack) -> list[_Ranked]:
    """The blocks around the task or one of its groups. Those around the DAG are among the DAG's layers."""
    for group in groups:
        stack += marks.of_group(group).blocks
    by_number = {block.number: block.layer for block in _blocks_in(stack)}
    for entry in dag_stack:
        by_number.pop(entry.number, None)
    return [_Ranked(number, 0, (layer,)) for number, layer in by_number.items()]


def _blocks_in(stack: Stack) -> list[OpenBlock]:
    return [entry for entry in stack if isinstance(entry, OpenBlock)]
