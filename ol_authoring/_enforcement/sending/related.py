"""What an event repeats of other DAGs' tasks: those whose assets started its run, or that triggered it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from ol_authoring._compat import config, stored, written
from ol_authoring._core.controls import TASK_EVENTS
from ol_authoring._decisions.backends import Backend, tightened
from ol_authoring._decisions.hidden import is_hidden
from ol_authoring._fields import paths
from ol_authoring._redaction import tree
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.guesses.secret_keys import Secrets
from ol_authoring._redaction.plan import NOTHING, Plan, plan_for
from ol_authoring._resolution import hidden
from ol_authoring._rules.rule import Rule

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG

_PARENT = paths.parsed("run.facets.parent")
_PARENT_IN_CONF = frozenset(paths.with_copies([paths.parsed("run.facets.airflow.dagRun.conf.openlineage")]))


def upstream(event: object, backend: Backend | None) -> tuple[dict[str, Plan | None], dict[str, Facts]]:
    """The plans and facts of the tasks whose assets started a run, as its events repeat parts of theirs."""
    run_ids: dict[str, set[str]] = {}
    for entry in tree.items_at(event, "run", "facets", "jobDependencies", "upstream"):
        ids = run_ids.setdefault(tree.text_at(entry, "job", "name"), set())
        ids.update(
            tree.text_at(each, "dag_run_id") for each in tree.items_at(entry, "airflow", "asset_events")
        )
    book = config.rulebook()
    plans: dict[str, Plan | None] = {}
    facts: dict[str, Facts] = {}
    for name, ids in run_ids.items():
        for dag, task_id in stored.tasks_named(name):
            if task_id not in dag.task_dict:
                continue
            decisions = hidden.decided(book, dag, task_id)
            if decisions is None or is_hidden(decisions, backend):
                plans[name] = None
                break
            if (theirs := plan_for(tightened(decisions, backend)).for_downstream()) != NOTHING:
                plans[name], facts[name] = _with_confs(theirs, dag, ids)
    return plans, facts


def _with_confs(plan: Plan, dag: DAG, run_ids: set[str]) -> tuple[Plan, Facts]:
    """A task can write its run's conf into an asset event. If that run is gone, so are the event's values."""
    confs = stored.confs_of(dag.dag_id, run_ids)
    if "conf" in plan.withheld and len(confs) < len(run_ids):
        plan = replace(plan, denied=plan.denied | {"values"})
    passwords = tuple(password for conf in confs for password in written.passwords(dag, None, conf))
    values = [value for conf in confs for value in conf.values()]
    return plan, Facts(conf=values, secrets=Secrets(config.secret_names(), passwords))


def naming_hidden_trigger(event: object, backend: Backend, *, is_for_dag: bool) -> set[paths.Path]:
    """The fields that name the task which triggered the run, if that may be hidden from this backend.

    A task that is hidden from all backends never gets into the run's conf.
    """
    name = next(filter(None, (tree.text_at(event, *path, "parentJobName") for path in _PARENT_IN_CONF)), None)
    if name is None:
        return set()
    book = config.rulebook()
    if not any(_may_hide(rule) and backend.gets(rule) for rule in book.backend_rules):
        return set()
    if not is_for_dag:  # a worker cannot read another DAG
        return {*_PARENT_IN_CONF}
    for dag, task_id in stored.tasks_named(name):
        if is_hidden(hidden.decided(book, dag, task_id), backend):
            return {*_PARENT_IN_CONF, _PARENT}
    return set()


def _may_hide(rule: Rule) -> bool:
    return bool(rule.fault) or TASK_EVENTS in rule.expanded or "hide_silenced_tasks" in rule.expanded
