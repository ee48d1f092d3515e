"""The last seam before the transport, which every event of the provider passes."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ol_authoring._airflow import assets, audit, settings, stored, verdict
from ol_authoring._airflow.verdict import Verdict
from ol_authoring._core.redaction import event as redaction
from ol_authoring._core.redaction.plan import Plan

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter


def emit(original: Callable[..., Any]) -> Callable[..., Any]:
    def gated(self: OpenLineageAdapter, event: Any) -> Any:
        subject = "an event"
        try:
            now = verdict.current()
            subject = now.subject
            if not now.emit:
                return event  # callers measure what they get back
            if plan := _with_hidden_upstream(now, event):
                event = redaction.redact(event, plan, assets.names_of_uri)
                self = _dropping_facets(self, plan) if plan.facets else self
        except Exception as error:
            audit.withheld(subject, error)
            return event
        return original(self, event)

    return gated


def _with_hidden_upstream(now: Verdict, event: Any) -> Plan | None:
    """A run that assets triggered names the tasks that wrote them, which are of other DAGs."""
    if not now.on_dag_run:
        return now.plan
    book = settings.rulebook()
    hidden = frozenset(
        name
        for name in redaction.upstream_jobs(event)
        for dag, task_id in stored.readings_of(name)
        if task_id in verdict.hidden_in(book, dag)
    )
    return replace(now.plan or Plan(), hidden_jobs=hidden) if hidden else now.plan


class _DroppingTransport:
    def __init__(self, transport: Any, facets: frozenset[str]) -> None:
        self._transport = transport
        self._facets = facets

    def emit(self, event: Any) -> Any:
        return self._transport.emit(redaction.without_facets(event, self._facets))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)


def _dropping_facets(adapter: OpenLineageAdapter, plan: Plan) -> OpenLineageAdapter:
    """A stand-in for one event. The client adds facets of its own, such as `tags`, after the adapter."""
    client = copy.copy(adapter.get_or_create_openlineage_client())
    client.transport = _DroppingTransport(client.transport, plan.facets)
    adapter = copy.copy(adapter)
    adapter._client = client
    return adapter
