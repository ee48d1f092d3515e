"""Under an admin's rules alone, a seam is missing. What a rule bears on is withheld, and the rest is sent."""

import functools
import json
import sys

import pytest
from airflow.providers.openlineage import api
from airflow.providers.openlineage.plugins.adapter import OpenLineageAdapter
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Dataset, Job, Run, RunEvent
from openlineage.client.transport import Config, ConsoleTransport

from ol_authoring._compat import patching
from ol_authoring._enforcement import current_task, permits, seams
from ol_authoring._seams import all_seams
from ol_authoring.testing import _runner
from tests.support.compat import AIRFLOW, DAG, PythonOperator, bash
from tests.support.raw_events import from_callback, raw_event
from tests.support.redaction import RUN_ID

RULES = [
    {"scope": {"dag_id": "d", "task_id": "redacted"}, "controls": {"include_sql": False}},
    {"scope": {"dag_id": "d", "task_id": "unextracted"}, "controls": {"extract_operator_metadata": False}},
    {"scope": {"dag_id": "d", "task_id": "silenced"}, "controls": {"emit": False}},
    {"scope": {"dag_id": "another"}, "controls": {"hide_silenced_tasks": True}},
]
HIDING = {"scope": {}, "controls": {"hide_silenced_tasks": True}}
DAG_RULE = {"scope": {"dag_id": "d"}, "controls": {"include_run_conf": False}}
LISTENER = [seam.attribute for seam in all_seams() if seam.attribute.startswith("OpenLineageListener.")]
GATE, POOL = "OpenLineageAdapter.emit", "OpenLineageListener.submit_callable"
TASK_RUNNER = "run" if AIRFLOW >= (3, 0) else "TaskInstance._run_raw_task"


def use_the_api(ti):
    raw_event(f"raw_{ti.task_id}")
    api.emit_dataset_lineage(inputs=[Dataset("db", "table")])


def build():
    with DAG("d", schedule=None) as dag:
        for task_id in ("plain", "redacted", "unextracted", "silenced"):
            PythonOperator(task_id=task_id, python_callable=use_the_api, on_success_callback=from_callback)
    return dag


def remove(patch, attributes):
    """Put each original back wherever it was imported to, as if patching it had failed."""
    patching.inspect_seams(all_seams())
    for seam in [seam for seam in all_seams() if seam.attribute in attributes]:
        *path, name = seam.attribute.split(".")
        owner = functools.reduce(getattr, path, sys.modules[seam.module])
        ours = vars(owner)[name]
        modules = [module for key, module in list(sys.modules.items()) if key.startswith("airflow.")]
        for holder in [owner, *modules]:
            if vars(holder).get(name) is ours:
                patch.setattr(holder, name, ours.__wrapped__)
        patch.setitem(patching._faults, seam, seam.missing("removed"))


@pytest.fixture
def run_without(monkeypatch, tmp_path, pytestconfig):
    def run(attributes, dag=None, rules=RULES, conf=None):
        dag = dag or build()
        remove(monkeypatch, attributes)
        result = _runner.run(dag, tmp_path, pytestconfig.cache.mkdir("ol_authoring"), rules, conf)
        assert not result.failed, result.errors
        return result

    return run


def jobs(result):
    return {event["job"]["name"] for event in result.events}


def jobs_of(*task_ids):
    return {f"{prefix}{task_id}" for task_id in task_ids for prefix in ("d.", "raw_", "callback_")}


def reported(result, name, attribute):
    start = f"{name}: the event is withheld: the seam "
    return any(line.startswith(start) and f"{attribute} is missing" in line for line in result.errors)


@pytest.mark.parametrize("seam", [GATE, "OpenLineageListener._execute", "resolve_task_emission_policy"])
def test_the_events_that_a_rule_bears_on_are_withheld(run_without, seam):
    result = run_without([seam])
    assert jobs(result) == {"d", *jobs_of("plain")}
    assert reported(result, "d.redacted", seam) and reported(result, "d.unextracted", seam)
    assert not any("silenced" in line for line in result.errors)


def test_without_the_gate_no_event_of_a_dag_with_a_hidden_task_is_sent(run_without):
    result = run_without([GATE], rules=[*RULES, HIDING])
    assert result.events == []
    assert reported(result, "d.plain", GATE) and reported(result, "d", GATE)


def test_without_the_seam_to_the_pool_a_dags_event_that_needs_redaction_is_withheld(run_without):
    result = run_without([POOL], rules=[DAG_RULE], conf={"who": "e-58317"})
    assert result.events == []
    assert reported(result, "d", POOL) and reported(result, "d.plain", POOL)


def test_without_that_seam_a_task_that_no_rule_bears_on_is_sent(run_without):
    result = run_without([POOL], conf={"who": "e-58317"})
    assert jobs(result) == {"d", *jobs_of("plain")}
    assert "e-58317" in json.dumps(result.events)


@pytest.mark.parametrize("others", [[], [GATE]], ids=["with the gate", "without the gate"])
def test_a_listener_without_any_seam_sends_nothing(run_without, others):
    result = run_without([name for name in LISTENER if name != POOL] + others)
    listeners = [event for event in result.events if event["eventType"] not in ("OTHER", "RUNNING")]
    assert listeners == []
    assert "raw_plain" in jobs(result) and "text of raw_redacted" not in json.dumps(result.events)
    assert reported(result, "d.plain", "_on_task_instance_running")


def test_one_missing_method_of_the_listener_costs_only_its_own_events(run_without):
    result = run_without(["OpenLineageListener._on_task_instance_success"])
    types = [event["eventType"] for event in result.events if event["job"]["name"] == "d.plain"]
    assert types == ["START", "RUNNING"]
    assert "d" in jobs(result)


def test_without_the_seams_of_the_api_no_event_that_is_handed_to_it_is_sent(run_without):
    result = run_without([TASK_RUNNER, "emit", "emit_dataset_lineage"])
    assert jobs(result) == {"d", "d.plain"}
    assert reported(result, "an event", "emit_dataset_lineage")


def test_a_pool_that_has_kept_another_dags_permit_sends_nothing_under_it(monkeypatch):
    sent = []
    emit = seams._gate(lambda adapter, event: sent.append(event.job.name))
    adapter = OpenLineageAdapter(OpenLineageClient(transport=ConsoleTransport(Config())))
    events = [
        RunEvent(eventTime="2026-01-01T00:00:00Z", run=Run(RUN_ID), job=Job("ns", name)) for name in "ab"
    ]
    current_task.forget_task()
    remove(monkeypatch, [POOL])
    with permits.under(permits.Permit("a", flags=(True,))):
        for event in events:
            emit(adapter, event)
    assert sent == ["a"]


def test_a_callback_whose_task_is_not_known_sends_nothing(run_without):
    result = run_without([TASK_RUNNER, "emit_dataset_lineage"])
    assert jobs(result) == {"d", "d.plain", "raw_plain"}
    assert "text of raw_redacted" not in json.dumps(result.events)
    assert reported(result, "an event of no task", "emit_dataset_lineage")


@pytest.mark.parametrize(("key", "sent"), [("_openlineage_emission_policy", set()), ("other", {"d", "d.t"})])
def test_a_run_whose_conf_could_change_the_providers_flags_is_withheld(run_without, key, sent):
    dag = DAG("d", schedule=None)
    bash("t", dag=dag)
    assert jobs(run_without(["process_params"], dag, [], {key: {"emit": True}})) == sent
