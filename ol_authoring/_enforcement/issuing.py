"""Decides, logs the decision and issues the permit. A fault gives a permit for nothing, and never raises."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ol_authoring._compat import config, objects, stored, written
from ol_authoring._core.concurrency import delaying_forks
from ol_authoring._core.controls import TASK_EVENTS
from ol_authoring._decisions.decision import Decisions
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._enforcement import audit, missing, running
from ol_authoring._enforcement.permits import PROVIDER_CONTROLS, UNDECIDED, Permit
from ol_authoring._redaction.plan import NOTHING, Operator, RedactionPlan, code_of, plan_for, without_conf
from ol_authoring._resolution import decide, hidden

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun
    from airflow.models.taskinstance import TaskInstance

    from ol_authoring._compat.objects import DAG, Task


def for_task(task: Task | None, dag_id: str, task_id: str, run: DagRun, *, pooled: bool = False) -> Permit:
    """`pooled` says whether the provider builds the event in its process pool."""
    name = f"{dag_id}.{task_id}"
    try:
        if task is None or task.get_dag() is None:  # the policy is then in the stored DAG alone
            task = stored.task_of(run, task_id)
        # A serialized DAG is the scheduler's or a server's, and those never sleep for the rules file.
        book = config.rulebook(fresh=True, wait=not objects.is_serialized(task.get_dag()))
        decisions = decide.for_task(book, task, dag_id, task_id)
        audit.decided(book, name, decisions)
        plan = _plan(book, decisions, run, task.get_dag(), task)
        permit = Permit(name, decisions.flags(PROVIDER_CONTROLS), plan)
        missing.check_task(permit, decisions, task, run, pooled=pooled)
        return permit
    except Exception as error:
        return _after_fault(name, error)


def for_dag(run: DagRun) -> Permit:
    try:
        dag = getattr(run, "dag", None) or stored.dag_of(run)
        book = config.rulebook(fresh=True, wait=False)
        decisions = decide.for_dag(book, dag, run.dag_id)
        audit.decided(book, run.dag_id, decisions)
        plan = _plan(book, decisions, run, dag, None)
        permit = Permit(run.dag_id, decisions.flags(PROVIDER_CONTROLS), plan, is_for_dag=True)
        missing.check_dag(permit, run)
        return permit
    except Exception as error:
        return _after_fault(run.dag_id, error)


def for_api_call(ti: TaskInstance | None) -> Permit:
    """For the provider's `api`. Where no task is found, the provider reports that itself."""
    try:
        with delaying_forks():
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
    name = "an event of no task"
    try:
        if now := running.current():
            return for_task(now.task, now.task.dag_id, now.task.task_id, now.run)
        book = config.rulebook(fresh=True, wait=False)
        decisions = book.decide_unowned()
        audit.decided(book, name, decisions)
        permit = Permit(name, decisions.flags(PROVIDER_CONTROLS), _plan(book, decisions, None, None, None))
        missing.check_unowned(permit)
        return permit
    except Exception as error:
        return _after_fault(name, error)


def _after_fault(name: str, error: Exception) -> Permit:
    audit.withheld(name, error)
    return Permit(name)


def _plan(
    book: Rulebook, decisions: Decisions, run: DagRun | None, dag: DAG | None, task: Task | None
) -> RedactionPlan | None:
    """None if there is nothing to take out."""
    if not decisions.flag("emit"):
        return None
    operator = Operator(written.attributes_of(task), getattr(task, "template_fields_renderers", None) or {})
    plan = plan_for(decisions, operator)
    if "conf" in plan.withheld and run is not None and run.conf:
        plan = without_conf(plan, run.conf, run.run_id, code_of(operator, *written.of(dag, task)))
    if dag is not None and hidden.may_be_in(book, dag):
        plan = _hiding(plan, hidden.HiddenIds(book, dag), dag, decisions)
    return None if plan == NOTHING else plan


def _hiding(plan: RedactionPlan, ids: hidden.HiddenIds, dag: DAG, decisions: Decisions) -> RedactionPlan:
    if decisions.events == TASK_EVENTS:
        return replace(plan, dag_id=dag.dag_id, hidden=ids)
    found = ids.all()
    if not found and not decisions.flag("hide_silenced_tasks"):
        return plan
    # An old run still has the instances of tasks that were renamed or removed, and may have been hidden.
    return replace(plan, dag_id=dag.dag_id, hidden=found, known_ids=frozenset(dag.task_dict))
