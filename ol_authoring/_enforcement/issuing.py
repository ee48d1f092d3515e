"""Decides, logs the decision and issues the permit. A fault gives a permit for nothing, and never raises."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ol_authoring._compat import config, stored
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._enforcement import audit, running
from ol_authoring._enforcement.permits import PROVIDER_CONTROLS, UNDECIDED, Permit
from ol_authoring._redaction.plan import RedactionPlan, plan_for
from ol_authoring._resolution import decide, hidden

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import TaskInstance

    from ol_authoring._compat.objects import DAG, Task


def for_task(task: Task | None, dag_id: str, task_id: str, run: DagRun) -> Permit:
    name = f"{dag_id}.{task_id}"
    try:
        if task is None or task.get_dag() is None:  # the policy is then in the stored DAG alone
            task = stored.task_of(run, task_id)
        book = config.rulebook(fresh=True)
        decisions = decide.for_task(book, task, dag_id, task_id)
        audit.decided(book, name, decisions)
        plan = _plan(book, decisions, run, task.get_dag(), task)
        return Permit(name, decisions.flags(PROVIDER_CONTROLS), plan)
    except Exception as error:
        return _after_fault(name, error)


def for_dag(run: DagRun) -> Permit:
    try:
        dag = getattr(run, "dag", None) or stored.dag_of(run)
        book = config.rulebook(fresh=True)
        decisions = decide.for_dag(book, dag, run.dag_id)
        audit.decided(book, run.dag_id, decisions)
        plan = _plan(book, decisions, run, dag, None)
        return Permit(run.dag_id, decisions.flags(PROVIDER_CONTROLS), plan, is_for_dag=True)
    except Exception as error:
        return _after_fault(run.dag_id, error)


def for_api_call(ti: TaskInstance | None) -> Permit:
    """For the provider's `api`. Where no task is found, the provider reports that itself."""
    try:
        from airflow.providers.openlineage.api.core import is_openlineage_active
        from airflow.providers.openlineage.utils import utils

        if not is_openlineage_active():
            return UNDECIDED
        if ti is None:
            ti = utils.get_task_instance_from_context()
        run, _, task = utils.get_dag_run_dag_and_task_from_ti(ti)
        return for_task(task, ti.dag_id, ti.task_id, run)
    except Exception:
        return UNDECIDED


def for_bare_event() -> Permit:
    """For `api.emit()`, which hands an event straight to the adapter and names no task."""
    if now := running.current():
        return for_task(now.task, now.task.dag_id, now.task.task_id, now.run)
    name = "an event of no task"
    try:
        book = config.rulebook(fresh=True)
        decisions = book.decide_unowned()
        audit.decided(book, name, decisions)
        return Permit(name, decisions.flags(PROVIDER_CONTROLS), plan_for(decisions))
    except Exception as error:
        return _after_fault(name, error)


def _after_fault(name: str, error: Exception) -> Permit:
    audit.withheld(name, error)
    return Permit(name)


def _plan(
    book: Rulebook, decisions: Decisions, run: DagRun, dag: DAG | None, task: Task | None
) -> RedactionPlan | None:
    if not decisions.flag("emit"):
        return None
    conf = None
    if not decisions.flag("include_run_conf"):
        conf = run.conf
    plan = plan_for(
        decisions,
        conf=conf,
        attributes=getattr(task, "__dict__", None),
        renderers=getattr(task, "template_fields_renderers", None),
    )
    if dag is not None and (ids := hidden.ids_in(book, dag)):
        return replace(plan or RedactionPlan(), dag_id=dag.dag_id, hidden=ids)
    return plan
