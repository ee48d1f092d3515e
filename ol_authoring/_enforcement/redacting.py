"""Applies a permit's plan to an event that may be sent."""

from __future__ import annotations

import copy
from dataclasses import replace
from typing import TYPE_CHECKING

from ol_authoring._compat import assets, config, stored
from ol_authoring._enforcement.permits import Permit
from ol_authoring._redaction import event as redaction
from ol_authoring._redaction.facets import without_facets
from ol_authoring._redaction.plan import RedactionPlan
from ol_authoring._resolution import hidden

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
    from openlineage.client.event_v2 import RunEvent
    from openlineage.client.transport import Transport


def prepare(
    adapter: OpenLineageAdapter, event: RunEvent, permit: Permit
) -> tuple[OpenLineageAdapter, RunEvent]:
    """The event to send, and the adapter to send it with. Each is a copy if it had to change."""
    plan = permit.plan
    if permit.is_for_dag and (jobs := _hidden_upstream_jobs(event)):
        plan = replace(plan or RedactionPlan(), hidden_jobs=jobs)
    if plan is None:
        return adapter, event
    redacted = redaction.redact(event, plan, assets.names_of_uri)
    if plan.facets:
        adapter = _dropping_late_facets(adapter, plan.facets)
    return adapter, redacted


def _hidden_upstream_jobs(event: RunEvent) -> frozenset[str]:
    """A run that assets triggered names the tasks that wrote them, which are of other DAGs."""
    return frozenset(
        name
        for name in redaction.upstream_jobs(event)
        for dag, task_id in stored.tasks_named(name)
        if task_id in hidden.ids_in(config.rulebook(), dag)
    )


def _dropping_late_facets(adapter: OpenLineageAdapter, facets: frozenset[str]) -> OpenLineageAdapter:
    """The client adds facets of its own, such as `tags`, after the adapter."""
    client = copy.copy(adapter.get_or_create_openlineage_client())
    client.transport = _DroppingTransport(client.transport, facets)
    adapter = copy.copy(adapter)
    adapter._client = client
    return adapter


class _DroppingTransport:
    def __init__(self, transport: Transport, facets: frozenset[str]) -> None:
        self._transport = transport
        self._facets = facets

    def emit(self, event: RunEvent) -> object:
        return self._transport.emit(without_facets(event, self._facets))

    def __getattr__(self, name: str) -> object:
        return getattr(self._transport, name)
