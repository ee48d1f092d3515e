"""Decides, logs the decision and issues the permit. A fault gives a permit for nothing, and never raises."""

from __future__ import annotations

import importlib
import inspect
from contextlib import suppress
from functools import cache, partial
from typing import TYPE_CHECKING

from ol_authoring._compat import config, database, objects, patching, task_source
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._core.controls import DAG_EVENTS
from ol_authoring._decisions.decision import Decisions, hook_filters
from ol_authoring._decisions.merge import tightened_by
from ol_authoring._decisions.rulebook import Rulebook
from ol_authoring._enforcement import current_task, hand_offs
from ol_authoring._enforcement.permits import PROVIDER_CONTROLS, ForBackends, Permit
from ol_authoring._redaction import sql_literals
from ol_authoring._redaction.facts import Facts, code_of, facts_of_operator, is_conf
from ol_authoring._redaction.plan import NOTHING, plan_for, receipt_for
from ol_authoring._redaction.secrets import Secrets
from ol_authoring._resolution import audit, decide, recording

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun

_STARTED_BY_ASSETS = ("asset_triggered", "dataset_triggered")
_WITH_REGEXES = ("exclude_datasets", "mask_patterns", "rename_datasets")


def for_task(task: Task | None, dag_id: str, task_id: str, run: DagRun) -> Permit:
    name = f"{dag_id}.{task_id}"
    try:
        if task is None or task.get_dag() is None:  # the policy is then in the stored DAG alone
            task = database.task_of(run, task_id)
        book = config.rulebook(fresh=True)
        decisions = decide.for_task(book, task, dag_id, task_id)
        permit = _issue(name, book, decisions, run, task.get_dag(), task)
        if permit.facts and not objects.is_serialized(task.get_dag()):
            _import_before_forks(book, decisions, permit.facts)
        return permit
    except Exception as error:
        return _after_fault(name, error)


def for_dag(run: DagRun) -> Permit:
    try:
        dag = getattr(run, "dag", None) or database.dag_of(run)
        book = config.rulebook(fresh=True)
        return _issue(run.dag_id, book, decide.for_dag(book, dag, run.dag_id), run, dag, None)
    except Exception as error:
        return _after_fault(run.dag_id, error)


def for_bare_event() -> Permit:
    """The permit for `api.emit()`, which hands an event straight to the adapter and names no task."""
    name = "an event of no task"
    try:
        now = current_task.current()
        if now and now.task:
            return for_task(now.task, now.dag.dag_id, now.task.task_id, now.run)
        patching.require_seams()  # or it may be a task's after all
        book = config.rulebook(fresh=True)
        if now:
            name = now.dag.dag_id
            return _issue(name, book, decide.for_dag(book, now.dag, name), now.run, now.dag, None)
        return _issue(name, book, book.decide_unowned(), None, None, None)
    except Exception as error:
        return _after_fault(name, error)


def _after_fault(name: str, error: Exception) -> Permit:
    audit.log_withheld(name, error)
    return Permit(name)


def _issue(
    name: str, book: Rulebook, decisions: Decisions, run: DagRun | None, dag: DAG | None, task: Task | None
) -> Permit:
    decisions = hand_offs.apply_mark(decisions, getattr(run, "conf", None), partial(audit.warn, name))
    audit.log_decisions(book, name, decisions)
    permit = Permit(name, decisions.flags(PROVIDER_CONTROLS), is_for_dag=decisions.events == DAG_EVENTS)
    if not permit.emit:
        return permit
    tasks = decide.all_tasks(book, dag)
    plan = plan_for(decisions, tasks.hidden())
    has_backend_rules = bool(book.backend_rules or decisions.backend_rules)
    is_decided_later = has_backend_rules or bool(hook_filters(decisions))
    if plan != NOTHING or is_decided_later or _may_differ_from_stock(decisions, run):
        patching.require_seams()
    if book.receipts:
        permit = permit._replace(receipt=receipt_for(decisions, book.fingerprint))
    if has_backend_rules:
        permit = permit._replace(backends=ForBackends(tasks, audit.unchecked_backends(book)))
    if is_decided_later:
        permit = permit._replace(decisions=decisions)
    elif plan == NOTHING:
        return permit
    return permit._replace(plan=plan, facts=_facts(run, dag, task, decisions))


def _import_before_forks(book: Rulebook, decisions: Decisions, facts: Facts) -> None:
    """Each fork would import these again, and would hang if another thread were importing one just then."""
    strictest = tightened_by(decisions, decisions.backend_rules)
    if facts.has_sql and "sql_literals" in strictest.names("mask"):
        sql_literals.load()
    backend_rules = (*book.backend_rules, *decisions.backend_rules)  # a run can inherit some
    names_by_regex = hook_filters(strictest) or any(rule.regex for rule in backend_rules)
    if names_by_regex or any(map(strictest.names, _WITH_REGEXES)):
        importlib.import_module("regex")


@cache
def warm_up_provider() -> None:
    """Load with the listener the modules and regexes that the provider would load in each event's fork."""
    with suppress(Exception):  # a fork that needs them reports the fault
        importlib.import_module("airflow.providers.common.compat.lineage.entities")
        importlib.import_module("airflow.providers.common.compat.openlineage.facet")
        importlib.import_module("airflow.timetables.trigger").CronTriggerTimetable(
            "0 0 * * *", timezone="UTC"
        )
        inspect.getsource(_after_fault)


def _may_differ_from_stock(decisions: Decisions, run: DagRun | None) -> bool:
    """Whether a rule or a policy bears on the events: their own, an upstream task's, or flags in the conf."""
    if any(decision.source != "default" for decision in decisions.in_effect.values()):
        return True
    if run is None:
        return False
    has_upstream = decisions.events == DAG_EVENTS and getattr(run, "run_type", "") in _STARTED_BY_ASSETS
    return has_upstream or recording.has_provider_flags(run.conf or {})


def _facts(run: DagRun | None, dag: DAG | None, task: Task | None, decisions: Decisions) -> Facts:
    attributes, conf = task_source.attributes_of(task), getattr(run, "conf", None) or {}
    facts = facts_of_operator(attributes, getattr(task, "template_fields_renderers", None) or {})._replace(
        secrets=Secrets(passwords=task_source.password_values(dag, task, conf)),
        lacks_extraction=task is not None and not decisions.flag("extract_operator_metadata"),
    )
    if run is None or not is_conf(conf):
        return facts
    return facts._replace(
        run_id=run.run_id, has_conf=True, code=code_of(attributes, *task_source.source_of(dag, task))
    )
