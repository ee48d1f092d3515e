"""Gathers what the rulebook needs to know about a task or a DAG, and asks it."""

from datetime import date, timedelta
from typing import NamedTuple

from ol_authoring._authoring import layering, marks
from ol_authoring._compat import objects
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._core.policy import Layers
from ol_authoring._decisions.backends import DecidedTasks
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.merge import with_possible
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._resolution import recording
from ol_authoring._rules.scopes import Target


class DecisionInputs(NamedTuple):
    """The arguments of `Rulebook.decide` for one task or DAG. It is plain data, and can be asked later."""

    target: Target
    layers: Layers = ()
    opted_in: bool = False


def task_inputs(task: Task, dag_id: str, task_id: str) -> DecisionInputs:
    dag = task.get_dag()
    flags = recording.task_flags(task, dag)
    if dag is not None and objects.is_serialized(dag):
        record = recording.read_record(dag)
        target = objects.task_target(task, dag_id, task_id, record.bases)
        layers = record.tasks.get(task.task_id, record.dag)
    else:
        target = objects.task_target(task, dag_id, task_id)
        layers = layering.task_layers(task, dag)
    return DecisionInputs(target, _with_flags(layers, flags.layers), flags.opted_in)


def dag_inputs(dag: DAG, dag_id: str) -> DecisionInputs:
    flags = recording.dag_flags(dag)
    opted_in = flags.opted_in or any(
        recording.task_flags(task, dag).opted_in for task in dag.task_dict.values()
    )
    layers = recording.read_record(dag).dag if objects.is_serialized(dag) else layering.dag_layers(dag)
    return DecisionInputs(objects.dag_target(dag, dag_id), _with_flags(layers, flags.layers), opted_in)


def all_inputs(dag: DAG) -> list[DecisionInputs]:
    """The DAG's own, then those of its tasks by id."""
    of_tasks = [task_inputs(task, dag.dag_id, task_id) for task_id, task in sorted(dag.task_dict.items())]
    return [dag_inputs(dag, dag.dag_id), *of_tasks]


def for_task(book: Rulebook, task: Task, dag_id: str, task_id: str) -> Decisions:
    if objects.is_mapped_instance(task) and (dag := task.get_dag()) and not objects.is_serialized(dag):
        return _for_instance(book, task, dag, objects.task_target(task, dag_id, task_id))
    return book.decide(*task_inputs(task, dag_id, task_id))


def for_dag(book: Rulebook, dag: DAG | None, dag_id: str) -> Decisions:
    if dag is None:
        return book.decide(Target(dag_id))
    return book.decide(*dag_inputs(dag, dag_id))


def after_each_end(book: Rulebook, question: DecisionInputs) -> dict[date, Decisions]:
    """By the last day of each rule that matches, the decisions that hold after it."""
    today = book.decide(*question)
    days = sorted({rule.expires for rule in today.rules + today.backend_rules if rule.expires} - {date.max})
    return {day: book.on(day + timedelta(days=1)).decide(*question) for day in days}


def all_tasks(book: Rulebook, dag: DAG | None) -> DecidedTasks:
    """A DAG's tasks are decided only if a rule or one of its layers asks for hiding, and alike ones once."""
    if dag is None:
        return DecidedTasks()
    record = recording.read_record(dag) if objects.is_serialized(dag) else layering.record_of(dag)
    if not (book.may_hide or "hide_silenced_tasks" in record.controls):
        return DecidedTasks()
    alike: dict[object, list[str]] = {}
    for task_id, task in dag.task_dict.items():
        policy = id(record.tasks.get(task_id)), recording.task_flags(task, dag)
        key = task_id if book.may_name_task(task_id) else (policy, objects.target_key(task))
        alike.setdefault(key, []).append(task_id)
    tasks = [
        ((*ids, *objects.group_ids(dag.task_dict[ids[0]])), for_task_or_none(book, dag, ids[0]))
        for ids in alike.values()
    ]
    return DecidedTasks(dag.dag_id, tasks)


def for_task_or_none(book: Rulebook, dag: DAG, task_id: str) -> Decisions | None:
    try:
        return for_task(book, dag.task_dict[task_id], dag.dag_id, task_id)
    except Exception:  # its own events report the fault
        return None


def _for_instance(book: Rulebook, task: Task, dag: DAG, target: Target) -> Decisions:
    """Decide one instance of a mapped task. It may be in no group, and may have got its owner at run time."""
    flags = recording.task_flags(task, dag)
    mapped = dag.task_dict.get(task.task_id, task)
    layers = _with_flags(layering.task_layers(mapped, dag), flags.layers)
    declared = target._replace(owners=objects.owners_of(mapped), groups=objects.group_ids(mapped))
    layers = _run_time_layers(task, book.decide(declared, layers, flags.opted_in)) + layers
    decisions = book.decide(declared, layers, flags.opted_in)
    if target.owners == declared.owners:
        return decisions
    return with_possible(decisions, book.index.matching(declared._replace(owners=target.owners)))


def _run_time_layers(instance: Task, otherwise: Decisions) -> Layers:
    """The layers of one instance of a mapped task. No record has them, so they can only tighten."""
    own = marks.of(instance)
    return tuple(layer.no_looser_than(otherwise.values) for layer in own.extends + own.keyword)


def _with_flags(layers: Layers, flags: Layers) -> Layers:
    """The layers with the provider's flags put in, as the last of the object's own."""
    if not flags:
        return layers
    own = sum(layer.level == flags[0].level for layer in layers)
    return layers[:own] + flags + layers[own:]
