"""Gives the adapter a copy of its client, whose transports hand each backend its own copy of an event.

The composites stay in charge of order and failover. A copy that is withheld counts as delivered, so that
it changes nothing for another backend.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs
from openlineage.client.transport import Transport

from ol_authoring._compat import transports
from ol_authoring._decisions import backends
from ol_authoring._enforcement import audit
from ol_authoring._enforcement.permits import Permit
from ol_authoring._enforcement.sending.copies import Copies, Copy
from ol_authoring._redaction.plan import NOTHING

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
    from openlineage.client import OpenLineageClient
    from openlineage.client.event_v2 import RunEvent

#: How deep the adapter lets Airflow's secrets masker look.
_MASKER_DEPTH = 20


def prepare(
    adapter: OpenLineageAdapter, event: RunEvent, permit: Permit
) -> tuple[OpenLineageAdapter, RunEvent] | None:
    """The adapter to send with and the event to give it, or None if no backend gets it."""
    if not (permit.plan or permit.receipt or permit.is_for_dag):
        return adapter, event
    copies = Copies(adapter, event, permit)
    if permit.backends is None:
        lead = copies.common()
        if lead.plan == NOTHING and lead.receipt is None:
            return adapter, event
        root = adapter.get_or_create_openlineage_client().transport
        return _with_transport(adapter, _finishing(root, lead, raises=True)), lead.event

    root = adapter.get_or_create_openlineage_client().transport
    in_use = transports.backends_of(root)
    if not isinstance(root, transports.AsAsked):
        for _, warning in backends.about_unknown(permit.backends.unchecked, list(filter(None, in_use))):
            audit.warn("The rules", warning)
        permit.backends.unchecked.clear()
    by_leaf = dict(zip(map(id, transports.leaves(root)), map(copies.for_backend, in_use), strict=True))
    if not copies.made:
        return None
    lead, *others = copies.made
    if others:
        adapter = _masking_once(adapter)
    return _with_transport(adapter, _routed(root, by_leaf, adapter, lead)), lead.event


def _masking_once(adapter: OpenLineageAdapter) -> OpenLineageAdapter:
    """An adapter for one event. Its copies share most objects, which Airflow's masker edits in place."""
    masker = copy.copy(adapter._redacter)
    mask = masker._redact
    masked: dict[tuple[int, str | None, int], object] = {}

    def mask_once(item: Any, name: str | None, depth: int, *args: Any, **kwargs: Any) -> object:
        place = id(item), name, depth
        if place in masked:
            return item
        result = mask(item, name, depth, *args, **kwargs)
        if result is item and attrs.has(type(item)):
            masked[place] = item  # while it is held, no other object gets its id
        return result

    vars(masker)["_redact"] = mask_once
    twin = copy.copy(adapter)
    twin._redacter = masker
    return twin


def _routed(
    transport: Transport, by_leaf: Mapping[int, Copy | None], adapter: OpenLineageAdapter, lead: Copy
) -> Transport:
    """The adapter and the client work on the `lead` copy. Any other takes the same steps on its own."""
    own, *others = (by_leaf[id(leaf)] for leaf in transports.leaves(transport))
    if any(other is not own for other in others):
        composite = transports.as_composite(transport)
        parts = [_routed(part, by_leaf, adapter, lead) for part in transports.inside(composite)]
        return transports.with_inside(composite, parts)
    if own is None:
        return _InPlaceOf(transport, lambda event: None)
    if own is lead:
        return _finishing(transport, own)
    client = _with_client_transport(adapter, _finishing(transport, own))
    mask = partial(adapter._redacter.redact, own.event, max_depth=_MASKER_DEPTH)
    return _InPlaceOf(transport, lambda event: client.emit(mask()))


def _finishing(transport: Transport, own: Copy, *, raises: bool = False) -> Transport:
    """With `raises`, the adapter counts an event as failed that a fault withholds."""

    def done(step: Callable[[], RunEvent], *, raises: bool = False) -> RunEvent | None:
        try:
            event = step()
        except Exception as error:
            audit.withheld(own.name, error)
            if raises:
                raise
            return None
        while own.redaction.warnings:
            audit.warn(own.name, own.redaction.warnings.pop(0))
        return event

    def emit(event: RunEvent) -> None:
        if finished := done(partial(own.redaction.finish, event), raises=raises):
            transports.behind_transformers(transport, partial(with_last_word, finished)).emit(finished)

    def with_last_word(finished: RunEvent, leaf: Transport) -> Transport:
        def emit_transformed(event: RunEvent) -> None:
            if again := done(partial(own.redaction.finish_again, event, finished)):
                leaf.emit(again)

        return _InPlaceOf(leaf, emit_transformed)

    return _InPlaceOf(transport, emit)


def _with_client_transport(adapter: OpenLineageAdapter, transport: Transport) -> OpenLineageClient:
    client: OpenLineageClient = copy.copy(adapter.get_or_create_openlineage_client())
    client.transport = transport
    return client


def _with_transport(adapter: OpenLineageAdapter, transport: Transport) -> OpenLineageAdapter:
    twin = copy.copy(adapter)
    twin._client = _with_client_transport(adapter, transport)
    return twin


class _InPlaceOf(Transport):
    """Looks like a transport to the client's log and metrics, and does something else with an event."""

    def __init__(self, transport: Transport, emit: Callable[[Any], object]) -> None:
        self.kind = transport.kind
        self._transport = transport
        self._emit = emit

    def emit(self, event: object) -> object:
        return self._emit(event)

    def __str__(self) -> str:
        return str(self._transport)
