"""Applies a permit's plan to an event that may be sent.

The pass runs before the adapter, whose secrets masker must see what the pass puts in, and is quick on
what is left. It runs again before the transport, as the client adds facets and renames datasets.
"""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ol_authoring._compat import assets, config, stored, written
from ol_authoring._enforcement import audit, hook_lineage
from ol_authoring._enforcement.permits import Permit
from ol_authoring._redaction import tree
from ol_authoring._redaction.event import Redaction
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.guesses.secret_keys import Secrets
from ol_authoring._redaction.plan import NOTHING, Plan, plan_for
from ol_authoring._resolution import decide, hidden

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
    from openlineage.client.event_v2 import RunEvent
    from openlineage.client.transport import Transport

    from ol_authoring._compat.objects import DAG


def prepare(
    adapter: OpenLineageAdapter, event: RunEvent, permit: Permit
) -> tuple[OpenLineageAdapter, RunEvent]:
    """The event to send, and the adapter to send it with. Each is a copy if anything is withheld."""
    plan, facts = permit.plan or NOTHING, permit.facts or Facts()
    if permit.is_for_dag:
        plans, known = _upstream(event)
        plan, facts = replace(plan, upstream=plans), facts._replace(upstream=known)
    if plan == NOTHING:
        return adapter, event
    facts = facts._replace(asset_names=assets.names_of_uri)
    if "secrets" in plan.masks:
        facts = facts._replace(secrets=facts.secrets._replace(names=config.secret_names()))
    if replacer := adapter._redacter.replacer:
        facts = facts._replace(as_airflow_masks=partial(replacer.sub, "***"))
    if plan.masks_sql and not permit.is_for_dag:
        facts = facts._replace(databases=hook_lineage.databases())
    redaction = Redaction(plan, facts)
    redacted = redaction.begin(event)
    client = copy.copy(adapter.get_or_create_openlineage_client())
    client.transport = _RedactingTransport(client.transport, redaction, permit.name)
    adapter = copy.copy(adapter)
    adapter._client = client
    return adapter, redacted


def _upstream(event: RunEvent) -> tuple[dict[str, Plan | None], dict[str, Facts]]:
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
            if hidden.is_hidden(book, dag, task_id):
                plans[name] = None
                break
            decisions = decide.for_task(book, dag.task_dict[task_id], dag.dag_id, task_id)
            if (theirs := plan_for(decisions).for_downstream()) != NOTHING:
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


class _RedactingTransport:
    def __init__(self, transport: Transport, redaction: Redaction, name: str) -> None:
        self._transport = transport
        self._redaction = redaction
        self._name = name

    def emit(self, event: RunEvent) -> object:
        try:
            redacted = self._redaction.finish(event)
        except Exception as error:
            audit.withheld(self._name, error)
            raise  # the adapter then counts the event as failed
        for warning in self._redaction.warnings:
            audit.warn(self._name, warning)
        return self._transport.emit(redacted)

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)
