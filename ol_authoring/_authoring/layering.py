"""Makes layers of what authors give, and gathers those of a live task or DAG, the nearest first.

They are gathered when asked for, not when the object is made, so the order of calls never matters.
"""

from collections.abc import Mapping
from typing import NamedTuple

from ol_authoring._authoring import marks
from ol_authoring._authoring.marks import CLASS_ATTRIBUTE, KEYWORD, EnteredGroup, OpenBlock, Stack
from ol_authoring._compat import objects, patching
from ol_authoring._compat.objects import DAG, Task, TaskGroup
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._core.errors import Place, PolicyError, author_place, warn_at
from ol_authoring._core.policy import Layer, Layers, Level, Policy, as_policy
from ol_authoring._core.record import Record


def new_layer(
    given: object, level: Level, place: Place, keywords: Mapping[str, object] | None = None
) -> Layer:
    """The layer for a policy with controls as keywords over it. Raises if it could not be enforced."""
    policy = as_policy(given, place)
    if keywords:
        policy |= as_policy(keywords, place)
    if fault := patching.first_fault():
        raise PolicyError(f"{place}: this policy cannot be enforced: {fault}")
    patching.warn_if_untested()
    return Layer(policy, level, place)


def layers_for(given: object, level: Level, place: Place) -> Layers:
    """The layer for the value of a `lineage_policy` keyword or default, if it has one."""
    if given is None:
        return ()
    layer = new_layer(_bare_policy(given), level, place)
    if level != "DAG":
        warn_if_about_dag_events(layer)
    return (layer,)


def _bare_policy(given: object) -> object:
    """A value taken from another object's `default_args` is a layer, of which only the policy counts."""
    if isinstance(given, Layer):
        return given.policy
    return given


def warn_if_about_dag_events(layer: Layer) -> None:
    """For a layer that is known to cover no DAG."""
    if DAG_EVENTS in layer.policy.controls:
        warn_at(layer.place, f"{DAG_EVENTS!r} has no effect here, as no DAG is covered. Set it on the DAG.")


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


def keep_default_in_override(override: dict[str, object], replaced: Mapping[str, object]) -> None:
    """The `default_args` of an `.override` replace the decorator's whole, and would drop its policy."""
    earlier = policy_in(replaced.get("default_args"))
    if earlier is None or "default_args" not in override:
        return
    given = override["default_args"] or {}
    if isinstance(given, Mapping):
        override["default_args"] = {
            **given,
            KEYWORD: combined_policy(earlier, policy_in(given), author_place()),
        }


def combined_policy(farther: object, nearer: object, place: Place) -> Policy:
    """One policy for two values of our keyword."""
    return as_policy(_bare_policy(farther), place) | as_policy(_bare_policy(nearer), place)


def inherits_default(group: TaskGroup) -> bool:
    """A group's `default_args` include its parent's, whose policy is not its own."""
    parent = group.parent_group
    return parent is not None and policy_in(group.default_args) is policy_in(parent.default_args)


def _dag_defaults(dag: DAG) -> Layers:
    """If the DAG's `default_args` were replaced by some without a policy, the first policy still applies."""
    if not has_keyword(dag):
        return marks.of(dag).defaults
    return _default_layers(dag.default_args[KEYWORD], "DAG", dag)


def _group_defaults(group: TaskGroup) -> Layers:
    if group.dag is None or not has_keyword(group) or inherits_default(group):
        return marks.of_group(group).defaults
    return _default_layers(group.default_args[KEYWORD], "group", group.dag)


def file_of(dag: DAG) -> Place:
    """The place of something in a DAG whose own line is not known."""
    return Place(dag.fileloc, 1)


def _default_layers(given: object, level: Level, dag: DAG) -> Layers:
    if isinstance(given, Layer):
        return (given,)
    return layers_for(given, level, file_of(dag))  # it was put there after the object was made


def dag_layers(dag: DAG) -> Layers:
    own = marks.of(dag)
    layers = own.extends + own.decorators + _dag_defaults(dag)
    for block in _blocks_in(own.blocks):
        layers += (block.layer,)
    return layers


def task_layers(task: Task, dag: DAG | None) -> Layers:
    if dag is None:
        return _own_layers(task) + _outer_layers(task, (), ())
    return _own_layers(task) + _outer_layers(task, dag_layers(dag), marks.of(dag).blocks)


def record_of(dag: DAG) -> Record:
    """Tasks without layers of their own share one tuple if their blocks, group and class are the same."""
    layers, stack = dag_layers(dag), marks.of(dag).blocks
    outer: dict[object, Layers] = {}
    tasks = {}
    for task_id, task in dag.task_dict.items():
        key = id(marks.of(task).blocks), id(task.task_group), objects.class_of(task)
        if key not in outer:
            outer[key] = _outer_layers(task, layers, stack)
        tasks[task_id] = _own_layers(task) + outer[key]
    return Record(layers, tasks)


def _outer_layers(task: Task, dag_layers: Layers, dag_stack: Stack) -> Layers:
    return _enclosing_layers(task, dag_stack) + dag_layers + _class_layers(objects.class_of(task))


def _own_layers(task: Task) -> Layers:
    own = marks.of(task)
    decorators = marks.function_layers(objects.callable_of(task), "task")
    if own is marks.NONE:
        return decorators
    # Those that its function had at first stay, as a cluster policy may have wrapped it since.
    decorators += tuple(layer for layer in own.decorators if layer not in decorators)
    return own.extends + own.keyword + decorators + own.defaults


def _class_layers(cls: type) -> Layers:
    if not hasattr(cls, CLASS_ATTRIBUTE):
        return ()
    return tuple(layer for base in cls.__mro__ for layer in marks.of_class(base))


class _Ranked(NamedTuple):
    """A block, or a group inside it. The higher the block's number and then the depth, the nearer."""

    block_number: int
    depth: int
    layers: Layers


def _enclosing_layers(task: Task, dag_stack: Stack) -> Layers:
    """The layers of the blocks and groups between a task and its DAG, the innermost first."""
    stack = marks.of(task).blocks
    around = objects.groups_around(task)
    groups = [group for group in around if marks.of_group(group) is not marks.NONE or has_keyword(group)]
    if not groups and not stack:
        return ()
    ranked = _ranked_groups(groups, stack) + _ranked_blocks(groups, stack, dag_stack)
    return tuple(layer for entry in sorted(ranked, reverse=True) for layer in entry.layers)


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
        ranked.append(_Ranked(block_number, depth, own.extends + own.decorators + _group_defaults(group)))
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
