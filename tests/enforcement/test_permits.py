"""The steps between the provider's call and the transport, on the provider's own listener and adapter."""

import json
import logging

import pytest
from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
from airflow.providers.openlineage.plugins.listener import OpenLineageListener
from airflow.providers.openlineage.utils.emission_policy import resolve_task_emission_policy as resolve
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState

from ol_authoring._enforcement import issuer, permits
from ol_authoring._resolution import audit
from tests.support.compat import DAG, bash

SILENCE = json.dumps([{"scope": {}, "controls": {"emit": False}}])


@pytest.fixture
def task():
    return bash("t", dag=DAG("d", schedule=None))


@pytest.fixture
def hand_over(tmp_path):
    """Has the listener emit one event, and says whether it reached the transport."""
    file = tmp_path / "events.jsonl"
    transport = {"type": "file", "log_file_path": str(file), "append": True}
    adapter = OpenLineageAdapter(OpenLineageClient(config={"transport": transport}))
    run = Run("01a2ad05-6b6f-72f6-8b22-86c6a4e0592d")
    event = RunEvent(
        eventType=RunState.START, eventTime="2026-01-01T00:00:00Z", run=run, job=Job("ns", "d.t")
    )

    def emit():
        OpenLineageListener()._execute(lambda: adapter.emit(event), "emit")
        return file.exists()

    return emit


def test_the_providers_answer_is_that_of_the_permit_even_if_the_rules_have_changed(configure, task):
    permit = issuer.for_task(task, "d", "t", run=None)
    configure(openlineage__emission_policy=SILENCE)
    with permits.under(permit):
        assert resolve(task, "d", "t").emit
        assert not resolve(task, "d", "another").emit
        assert permits.in_force() is permit
    assert not resolve(task, "d", "t").emit


def test_an_event_that_no_seam_has_decided_is_withheld(task, hand_over, caplog, monkeypatch):
    monkeypatch.setattr(audit.log, "handlers", [caplog.handler])
    assert not hand_over()
    assert "without asking for a decision" in caplog.records[-1].getMessage()
    assert caplog.records[-1].levelno == logging.ERROR
    with permits.under(issuer.for_task(task, "d", "t", run=None)):
        assert hand_over()


def test_the_gate_withholds_what_the_provider_emits_against_a_permit(configure, task, hand_over):
    configure(openlineage__emission_policy=SILENCE)
    with permits.under(issuer.for_task(task, "d", "t", run=None)):
        assert not hand_over()
