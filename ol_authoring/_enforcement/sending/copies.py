"""What each backend is to get of one event. Backends that get the same share one copy."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

from ol_authoring._compat import assets, config
from ol_authoring._core.receipt import Receipt
from ol_authoring._decisions import backends
from ol_authoring._decisions.backends import Backend
from ol_authoring._enforcement import audit, hook_lineage
from ol_authoring._enforcement.permits import Permit
from ol_authoring._enforcement.sending import related
from ol_authoring._redaction.event import Redaction
from ol_authoring._redaction.facts import Facts
from ol_authoring._redaction.plan import NOTHING, Plan, plan_for, receipt_for

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
    from openlineage.client.event_v2 import RunEvent


@dataclass(eq=False)
class Copy:
    """An event whose redaction has begun."""

    #: For the log.
    name: str
    plan: Plan
    receipt: Receipt | None
    redaction: Redaction
    event: RunEvent


class Copies:
    """Each is made of the event as the provider built it, since an edit can hide what another looks for."""

    def __init__(self, adapter: OpenLineageAdapter, event: RunEvent, permit: Permit) -> None:
        self._adapter = adapter
        self._event = event
        self._permit = permit
        self.made: list[Copy] = []

    def common(self) -> Copy:
        permit = self._permit
        return self._copy(permit.name, permit.plan or NOTHING, permit.receipt, None)

    def for_backend(self, backend: Backend | None) -> Copy | None:
        """None if it is withheld, by a rule or after a fault."""
        permit = self._permit
        if backend is None or permit.backends is None:
            return self.common()
        name = f"{permit.name}, for {backend}"
        try:
            decisions = backends.tightened(permit.backends.decisions, backend)
            audit.tightened(name, permit.backends.decisions, decisions)
            if not decisions.flag("emit"):
                return None
            plan = plan_for(decisions, permit.backends.tasks.hidden(backend))
            trigger = related.naming_hidden_trigger(self._event, backend, is_for_dag=permit.is_for_dag)
            receipt = permit.receipt and receipt_for(decisions, permit.receipt.rules)
            return self._copy(name, replace(plan, excluded=plan.excluded | trigger), receipt, backend)
        except Exception as error:
            audit.withheld(name, error)
            return None

    def _copy(self, name: str, plan: Plan, receipt: Receipt | None, backend: Backend | None) -> Copy:
        facts = self._permit.facts or Facts()
        if self._permit.is_for_dag:
            plans, known = related.upstream(self._event, backend)
            plan, facts = replace(plan, upstream=plans), facts._replace(upstream=known)
        for made in self.made:
            if (made.plan, made.receipt) == (plan, receipt):
                return made
        redaction = Redaction(plan, self._with_local(facts, plan), receipt)
        self.made.append(Copy(name, plan, receipt, redaction, redaction.begin(self._event)))
        return self.made[-1]

    def _with_local(self, facts: Facts, plan: Plan) -> Facts:
        """The facts with what only the sending process knows."""
        facts = facts._replace(asset_names=assets.names_of_uri)
        if "secrets" in plan.masks:
            facts = facts._replace(secrets=facts.secrets._replace(names=config.secret_names()))
        if replacer := self._adapter._redacter.replacer:
            facts = facts._replace(as_airflow_masks=partial(replacer.sub, "***"))
        if plan.masks_sql and not self._permit.is_for_dag:
            facts = facts._replace(databases=hook_lineage.databases())
        return facts
