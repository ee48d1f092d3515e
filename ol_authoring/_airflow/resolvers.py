"""The seams through which the provider asks for a decision and gets ours."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache
from typing import TYPE_CHECKING, Any

from ol_authoring._airflow import audit, decide, settings, stored, verdict
from ol_authoring._airflow.verdict import Verdict
from ol_authoring._core.merge import Outcome

if TYPE_CHECKING:
    from airflow.providers.openlineage.utils.emission_policy import EmissionPolicy

    from ol_authoring._airflow.objects import DAG, Task

_SHARED = (
    "emit",
    "extract_operator_metadata",
    "include_source_code",
    "hook_lineage",
    "include_full_task_info",
)
_NOTHING = (False,) * len(_SHARED)
_listing: ContextVar[bool] = ContextVar("ol_authoring.listing", default=False)


def resolve_task(original: Callable[..., EmissionPolicy]) -> Callable[..., EmissionPolicy]:
    def resolve(operator: Task, dag_id: str, task_id: str) -> EmissionPolicy:
        try:
            values = _decide_task(operator, dag_id, task_id).flags(_SHARED)
            if _has_newer_controls():
                return _over(original(operator, dag_id, task_id), values)
            return _answer(values)
        except Exception as error:
            return _withhold(f"{dag_id}.{task_id}", error)

    return resolve


def resolve_dag(original: Callable[..., EmissionPolicy]) -> Callable[..., EmissionPolicy]:
    def resolve(dag_id: str, dag: DAG | None = None) -> EmissionPolicy:
        try:
            # The provider's other controls are about tasks, and stay at their defaults for a DAG.
            values = (_decide_dag(dag, dag_id).flag("emit"),)
            return _over(original(dag_id, dag), values) if _has_newer_controls() else _answer(values)
        except Exception as error:
            return _withhold(dag_id, error)

    return resolve


def listing(original: Callable[..., Any]) -> Callable[..., Any]:
    def get_airflow_job_facet(*args: Any, **kwargs: Any) -> Any:
        token = _listing.set(True)
        try:
            return original(*args, **kwargs)
        finally:
            _listing.reset(token)

    return get_airflow_job_facet


def _decide_task(task: Task, dag_id: str, task_id: str) -> Outcome:
    if _listing.get():
        return decide.task(settings.rulebook(), task, dag_id, task_id)
    now = verdict.occasion.get()
    if now is not None and now.verdict is None:
        outcome, now.verdict = verdict.on_task(stored.with_dag(task, now.run), dag_id, task_id, now.run)
        return outcome
    book = settings.rulebook()
    outcome = decide.task(book, task, dag_id, task_id)
    if now is None:
        audit.decided(book, f"{dag_id}.{task_id}", outcome)
    return outcome


def _decide_dag(dag: DAG | None, dag_id: str) -> Outcome:
    now = verdict.occasion.get()
    if now is not None and now.verdict is None:
        outcome, now.verdict = verdict.on_dag(dag or stored.dag_of(now.run()), dag_id, now.run)
        return outcome
    book = settings.rulebook()
    outcome = decide.dag(book, dag, dag_id)
    audit.decided(book, dag_id, outcome)
    return outcome


def _withhold(subject: str, error: Exception) -> EmissionPolicy:
    if not _listing.get():
        audit.withheld(subject, error)
        if (now := verdict.occasion.get()) is not None:
            now.verdict = Verdict(subject, emit=False)
    return _answer(_NOTHING)


@cache
def _answer(values: tuple[bool, ...]) -> EmissionPolicy:
    from airflow.providers.openlineage.utils.emission_policy import EmissionPolicy

    return _over(EmissionPolicy.defaults(), values)


def _over(theirs: EmissionPolicy, values: tuple[bool, ...]) -> EmissionPolicy:
    return dataclasses.replace(theirs, **dict(zip(_SHARED, values, strict=False)))


@cache
def _has_newer_controls() -> bool:
    """Whether the provider has controls that we do not know. Those stay its own to decide."""
    return len(dataclasses.fields(_answer(_NOTHING))) > len(_SHARED)
