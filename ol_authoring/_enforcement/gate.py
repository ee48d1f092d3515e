"""The last seam before the transport, which every event of the provider passes."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from ol_authoring._compat import installation
from ol_authoring._compat.patching import Function, Seam
from ol_authoring._compat.versions import PROVIDER, Release
from ol_authoring._enforcement import audit, permits, running

if TYPE_CHECKING:
    from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
    from openlineage.client.event_v2 import RunEvent


def seams(release: Release) -> list[Seam]:
    adapter = f"{PROVIDER}.plugins.adapter"
    return [
        Seam(adapter, "OpenLineageAdapter.emit", _gate),
        Seam(adapter, "OpenLineageAdapter.get_openlineage_config", _copy_settings),
    ]


def _gate(original: Function) -> Function:
    from ol_authoring._enforcement import issuing
    from ol_authoring._enforcement.sending import transport

    # A withheld event is returned all the same, as callers measure what they get back.
    def emit(self: OpenLineageAdapter, event: RunEvent) -> object:
        name = "an event"
        try:
            permit = permits.in_force()
            if permit in (None, permits.UNDECIDED):
                installation.require_seams()  # or a listener's unpatched method may have sent it
            if permit is None:
                permit = issuing.for_bare_event()
            name = permit.name
            if permit == permits.UNDECIDED:
                raise RuntimeError("the provider emitted an event without asking for a decision")
            if not permit.emit:
                return event
            if event.job.name != name and installation.missing_seam() and not running.current():
                installation.require_seams()  # a pool may have kept the permit that it was forked under
        except Exception as error:
            audit.withheld(name, error)
            return event
        return transport.emit(original, self, event, permit)

    return emit


def _copy_settings(original: Function) -> Function:
    """A client takes the names out of the provider's cached settings, so the next one would have none."""

    def get_openlineage_config(self: OpenLineageAdapter) -> object:
        return copy.deepcopy(original(self))

    return get_openlineage_config
