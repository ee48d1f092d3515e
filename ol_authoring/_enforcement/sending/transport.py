"""Sends an event through a copy of the client, which has a `RedactingTransport` in front of each backend.

Redaction comes that late as the client adds facets and renames datasets. The composites stay in charge of
order and failover. A copy that is withheld counts as delivered, so that it changes nothing for the others.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from openlineage.client.transport import Transport

from ol_authoring._compat import masker, transports
from ol_authoring._decisions import backends
from ol_authoring._enforcement import audit
from ol_authoring._enforcement.permits import Permit
from ol_authoring._enforcement.sending import redactions
from ol_authoring._enforcement.sending.redactions import Redaction
from ol_authoring._redaction import tree
from ol_authoring._redaction.event import receipt_in, redact
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.plan import NOTHING

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter

#: The provider's own `OpenLineageAdapter.emit`.
Emit = Callable[["OpenLineageAdapter", Any], object]
#: By the id of each backend's transport. One that does not get the event has None.
ByLeaf = Mapping[int, Redaction | None]


class RedactingTransport(Transport):
    """Redacts an event and passes it on. Without a redaction, it passes nothing on."""

    def __init__(self, transport: Transport, redaction: Redaction | None, *, raises: bool = False) -> None:
        """With `raises`, the adapter counts an event as failed that a fault withholds."""
        self.kind = transport.kind
        self._transport = transport
        self._redaction = redaction
        self._raises = raises
        self.sent: object = None

    def emit(self, event: Any) -> None:
        own = self._redaction
        if own is None:
            return
        try:
            self.sent = event = redact(event, own.plan, own.facts, own.receipt, partial(audit.warn, own.name))
            transport = transports.behind_transformers(self._transport, partial(_redacting_again, own, event))
        except Exception as error:
            audit.withheld(own.name, error)
            if self._raises:
                raise
            return
        transport.emit(event)

    def __str__(self) -> str:
        return str(self._transport)


def emit(original: Emit, adapter: OpenLineageAdapter, event: object, permit: Permit) -> object:
    """Returns an event even if none is sent, as the provider measures what it gets back."""
    client = adapter.get_or_create_openlineage_client()
    try:
        facts = redactions.facts_for(permit, client, masker.known_secrets(adapter))
        by_leaf = _redactions_by_leaf(client.transport, event, permit, facts)
        if not any(by_leaf.values()):
            return event
        root = _for_each_backend(client.transport, by_leaf, raises=permit.backends is None)
        if root is not client.transport:
            adapter = masker.masking_by_key_alone(adapter)
            adapter._client = copy.copy(client)
            adapter._client.transport = root
    except Exception as error:
        audit.withheld(permit.name, error)
        return event
    masked = original(adapter, event)
    return (isinstance(root, RedactingTransport) and root.sent) or masked


def _redactions_by_leaf(root: Transport, event: object, permit: Permit, facts: Facts) -> ByLeaf:
    leaves = list(map(id, transports.leaves(root)))
    if permit.backends is None:
        return dict.fromkeys(leaves, redactions.for_backend(event, permit, facts, None))
    in_use = transports.backends_of(root)
    if not isinstance(root, transports.AsAsked):
        for _, warning in backends.about_unknown(permit.backends.unchecked, list(filter(None, in_use))):
            audit.warn("The rules", warning)
        permit.backends.unchecked.clear()
    each = [redactions.for_backend(event, permit, facts, backend) for backend in in_use]
    return dict(zip(leaves, each, strict=True))


def _for_each_backend(transport: Transport, by_leaf: ByLeaf, *, raises: bool = False) -> Transport:
    """Backends that get the same share one redaction, in front of their composite."""
    first, *others = (by_leaf[id(leaf)] for leaf in transports.leaves(transport))
    if any(other != first for other in others):
        composite = transports.as_composite(transport)
        parts = [_for_each_backend(part, by_leaf) for part in transports.inside(composite)]
        return transports.with_inside(composite, parts)
    if first and first.plan == NOTHING and not (first.receipt or first.facts.secrets.of_airflow):
        return transport
    return RedactingTransport(transport, first, raises=raises)


def _redacting_again(first: Redaction, sent: object, leaf: Transport) -> Transport:
    """For what a transformer adds to the event `sent`."""
    facts = first.facts._replace(already_sent=frozenset(tree.texts_in(sent)))
    return RedactingTransport(leaf, replace(first, facts=facts, receipt=first.receipt and receipt_in(sent)))
