"""Hands a task or a DAG, live or deserialized, to the merge layer."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ol_authoring._airflow import objects, provider_flags, recording
from ol_authoring._authoring import layering, marks
from ol_authoring._core.merge import Outcome
from ol_authoring._core.policy import Layers, only_stricter
from ol_authoring._core.rulebook import Rulebook

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG, Task


def task(book: Rulebook, operator: Task, dag_id: str, task_id: str) -> Outcome:
    owner = objects.dag_of(operator)
    layers = task_layers(operator, owner)
    flags, opted_in = provider_flags.of_task(operator, owner)
    if flags:
        layers = _after_own(layers, flags)
    return book.for_task(dag_id, task_id, objects.operator_name(operator), layers, opted_in)


def dag(book: Rulebook, subject: DAG | None, dag_id: str) -> Outcome:
    if subject is None:
        return book.for_dag(dag_id)
    flags, opted_in = provider_flags.of_dag(subject)
    if book.selective and not opted_in:
        opted_in = any(provider_flags.of_task(t, subject).opted_in for t in subject.task_dict.values())
    layers = dag_layers(subject)
    return book.for_dag(dag_id, _after_own(layers, flags) if flags else layers, opted_in)


def task_layers(operator: Task, owner: DAG | None) -> Layers:
    if owner is not None and objects.is_serialized(owner):
        record = recording.read(owner)
        return record.tasks.get(operator.task_id, record.dag)
    if owner is not None and objects.is_unmapped(operator):
        # A policy that reaches one instance as it starts is in no record, so it may only keep more in.
        late = marks.of(operator)
        mapped = owner.task_dict.get(operator.task_id, operator)
        return only_stricter(late.extends + late.keyword) + layering.of_task(mapped, owner)
    return layering.of_task(operator, owner)


def dag_layers(subject: DAG) -> Layers:
    return recording.read(subject).dag if objects.is_serialized(subject) else layering.of_dag(subject)


def _after_own(layers: Layers, flags: Layers) -> Layers:
    """The provider's flags rank last among an object's own layers."""
    own = sum(layer.kind == flags[0].kind for layer in layers)
    return layers[:own] + flags + layers[own:]
