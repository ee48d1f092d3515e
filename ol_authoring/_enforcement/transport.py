"""Sends an event through a copy of the client, which has a `RedactingTransport` in front of each backend.

Redaction comes that late as the client adds facets and renames datasets. The composites stay in charge of
order and failover. A copy that is withheld counts as delivered, so that it changes nothing for the others.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from openlineage.client import OpenLineageClient
from openlineage.client.transport import Transport

from ol_authoring._compat import assets, config, masker, transports
from ol_authoring._core.receipt import Receipt
from ol_authoring._decisions import backends
from ol_authoring._decisions.backends import Backend
from ol_authoring._enforcement import hand_offs, hook_lineage
from ol_authoring._enforcement.permits import Permit
from ol_authoring._redaction import tree
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.outlines import copies_of
from ol_authoring._redaction.plan import NOTHING, Plan, plan_for, receipt_for
from ol_authoring._redaction.redactor import receipt_in, redact_event
from ol_authoring._resolution import audit

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter


@dataclass(frozen=True)
class Redaction:
    """The arguments of `redact_event`. Two are equal if their backends get the same."""

    #: For the log.
    name: str = field(compare=False)
    plan: Plan
    facts: Facts = field(compare=False)
    receipt: Receipt | None


def _redaction_for(event: object, permit: Permit, facts: Facts, backend: Backend | None) -> Redaction | None:
    """Under the common decision if `backend` is None. None if a rule or a fault withholds the event."""
    name, plan, receipt, decisions = permit.name, permit.plan or NOTHING, permit.receipt, permit.decisions
    try:
        if backend and permit.backends and permit.decisions:
            name = f"{permit.name}, for {backend}"
            decisions = backends.tightened(permit.decisions, backend)
            audit.log_backend_decisions(name, permit.decisions, decisions)
            if not decisions.flag("emit"):
                return None
            plan = plan_for(decisions, permit.backends.tasks.hidden(backend))
            trigger = hand_offs.paths_naming_hidden_trigger(event, backend, is_for_dag=permit.is_for_dag)
            plan = replace(plan, excluded=plan.excluded | trigger)
            receipt = receipt and receipt_for(decisions, receipt.rules)
        plan = hand_offs.with_producers(plan, event, backend)
        if decisions and not permit.is_for_dag:
            under_hooks = hook_lineage.plan_under(decisions, plan, event, permit.query_hooks)
            if under_hooks is None:
                return None
            plan = under_hooks
    except Exception as error:
        audit.log_withheld(name, error)
        return None
    return Redaction(name, plan, facts, receipt)


def _facts_for(permit: Permit, client: OpenLineageClient, secrets_of_airflow: tuple[str, ...]) -> Facts:
    """The permit's facts, with what only the sending process knows."""
    facts = permit.facts or Facts()
    secrets = facts.secrets._replace(of_airflow=secrets_of_airflow)
    if permit.facts or permit.is_for_dag:
        secrets = secrets._replace(names=config.secret_names())
    if permit.facts and not permit.is_for_dag:
        uris = tuple(asset.uri for asset, _ in assets.collected_assets())
        facts = facts._replace(databases=hook_lineage.database_types(), asset_uris=uris)
        facts = facts._replace(has_sql=facts.has_sql or bool(facts.databases))
    if facts.has_conf:  # the client adds the tags of its settings
        tags = (*client.config.tags.run.items(), *client.config.tags.job.items())
        copies = copies_of(str(text) for tag in tags for text in tag)
        facts = facts._replace(code=facts.code._replace(copies={**copies, **facts.code.copies}))
    return facts._replace(secrets=secrets, asset_names=assets.names_of_uri)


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
            self.sent = event = redact_event(
                event, own.plan, own.facts, own.receipt, partial(audit.warn, own.name)
            )
            transport = transports.wrap_transformed_leaves(
                self._transport, partial(_redacting_again, own, event)
            )
        except Exception as error:
            audit.log_withheld(own.name, error)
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
        facts = _facts_for(permit, client, masker.known_secrets(adapter))
        by_leaf = _redactions_by_leaf(client.transport, event, permit, facts)
        if not any(by_leaf.values()):
            return event
        root = _for_each_backend(client.transport, by_leaf, raises=permit.backends is None)
        adapter = masker.masking_by_key_alone(adapter)
        adapter._client = copy.copy(client)
        adapter._client.transport = root
    except Exception as error:
        audit.log_withheld(permit.name, error)
        return event
    masked = original(adapter, event)
    return (isinstance(root, RedactingTransport) and root.sent) or masked


def _redactions_by_leaf(root: Transport, event: object, permit: Permit, facts: Facts) -> ByLeaf:
    leaves = list(map(id, transports.leaves(root)))
    if permit.backends is None:
        return dict.fromkeys(leaves, _redaction_for(event, permit, facts, None))
    in_use = transports.backends_of(root)
    if not isinstance(root, transports.AsAsked):
        for _, warning in backends.unknown_backend_warnings(
            permit.backends.unchecked, list(filter(None, in_use))
        ):
            audit.warn("The rules", warning)
        permit.backends.unchecked.clear()
    each = [_redaction_for(event, permit, facts, backend) for backend in in_use]
    return dict(zip(leaves, each, strict=True))


def _for_each_backend(transport: Transport, by_leaf: ByLeaf, *, raises: bool = False) -> Transport:
    """Backends that get the same share one redaction, in front of their composite."""
    first, *others = (by_leaf[id(leaf)] for leaf in transports.leaves(transport))
    if any(other != first for other in others):
        composite = transports.as_composite(transport)
        parts = [_for_each_backend(part, by_leaf) for part in transports.children_of(composite)]
        return transports.with_children(composite, parts)
    if first and first.plan == NOTHING and not (first.receipt or first.facts.secrets.of_airflow):
        return transport
    return RedactingTransport(transport, first, raises=raises)


def _redacting_again(first: Redaction, sent: object, leaf: Transport) -> Transport:
    """For what a transformer adds to the event `sent`."""
    facts = first.facts._replace(already_sent=frozenset(tree.texts_in(sent)))
    return RedactingTransport(leaf, replace(first, facts=facts, receipt=first.receipt and receipt_in(sent)))
