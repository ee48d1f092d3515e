"""The layers of a live task or DAG, the nearest first.

They are gathered when asked for, not when the object is made, so the order of calls never matters.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ol_authoring._airflow import objects
from ol_authoring._authoring import functions, marks
from ol_authoring._authoring.marks import CLASS_ATTRIBUTE, KEYWORD, Entered, Opening, Stack
from ol_authoring._core.places import caller
from ol_authoring._core.policy import Kind, Layer, Layers
from ol_authoring._core.record import Record

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG, Task, TaskGroup


def of_dag(dag: DAG) -> Layers:
    own = marks.of(dag)
    layers = own.extends + own.decorators + default_layers(dag.default_args, "DAG")
    return layers + tuple(o.layer for o in own.blocks if isinstance(o, Opening)) if own.blocks else layers


def of_task(task: Task, dag: DAG | None) -> Layers:
    return _of_task(task, of_dag(dag), marks.of(dag).blocks) if dag else _of_task(task, (), ())


def record_of(dag: DAG) -> Record:
    layers, blocks = of_dag(dag), marks.of(dag).blocks
    return Record(
        layers, {task_id: _of_task(task, layers, blocks) for task_id, task in dag.task_dict.items()}
    )


def default_layers(default_args: dict[str, Any] | None, kind: Kind) -> Layers:
    """The policy in a DAG's or group's own copy of `default_args`, where it is replaced by its layer."""
    given = default_args.get(KEYWORD) if default_args else None
    if default_args is None or given is None:
        return ()
    if not isinstance(given, Layer):
        (default_args[KEYWORD],) = marks.layers_for(given, kind, caller(sys._getframe(1)))
    return (default_args[KEYWORD],)


def own_default_layers(group: TaskGroup) -> Layers:
    """A group's `default_args` include its parent's, whose policy is not its own."""
    parent = group.parent_group
    if parent is not None and group.default_args.get(KEYWORD) is parent.default_args.get(KEYWORD):
        return ()
    return default_layers(group.default_args, "group")


def _of_task(task: Task, dag_layers: Layers, dag_blocks: Stack) -> Layers:
    own = marks.of(task)
    layers = own.extends + own.keyword
    if (function := objects.callable_of(task)) is not None:
        layers += functions.layers_of(function, "task")
    layers += own.defaults + _around(own.blocks, task.task_group, dag_blocks) + dag_layers
    cls = objects.class_of(task)
    if hasattr(cls, CLASS_ATTRIBUTE):
        layers += tuple(layer for base in cls.__mro__ for layer in vars(base).get(CLASS_ATTRIBUTE, ()))
    return layers


def _around(stack: Stack, group: TaskGroup | None, dag_blocks: Stack) -> Layers:
    """The blocks and groups between a task and its DAG, innermost first.

    A group lies just inside the last block that was open when it was created or entered.
    """
    chain = []
    while group is not None:
        own = marks.of_group(group)
        if own is not marks.NONE or KEYWORD in group.default_args:
            chain.append((group, own))
        group = group.parent_group
    if not chain and len(stack) == 0:
        return ()
    entered = {entry.group_id: entry.tick for entry in reversed(stack) if isinstance(entry, Entered)}
    openings = {entry.tick: entry for entry in stack if isinstance(entry, Opening)}
    ranked: list[tuple[int, int, Layers]] = []
    tick = 0
    for depth, (group, own) in enumerate(reversed(chain), 1):
        openings.update({entry.tick: entry for entry in own.blocks if isinstance(entry, Opening)})
        tick = max(tick, entered.get(group.group_id, 0), *(entry.tick for entry in own.blocks))
        ranked.append((tick, depth, own.extends + own.decorators + own_default_layers(group)))
    for entry in dag_blocks:
        openings.pop(entry.tick, None)
    ranked += [(tick, 0, (opening.layer,)) for tick, opening in openings.items()]
    return tuple(layer for *_, layers in sorted(ranked, reverse=True) for layer in layers)
