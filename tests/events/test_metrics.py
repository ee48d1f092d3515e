"""Each event that a fault withholds is counted, by real components that send to a StatsD listener."""

import collections
import json
import socketserver
import sqlite3
import threading
from contextlib import closing

import pytest

from tests.support.cluster import Cluster, wait_for
from tests.support.compat import AIRFLOW

PREFIX = "airflow.ol_authoring.withheld."
DAGS = """
import os, pathlib, signal, time
from tests.support.compat import AIRFLOW, DAG, PythonOperator, bash
from tests.support.raw_events import from_callback

def call_back(context):
    from_callback(context)
    pathlib.Path(os.environ["AIRFLOW_HOME"], f"called-{context['ti'].task_id}").touch()

def get_lost():
    if AIRFLOW >= (3, 0):  # the test then makes its heartbeat look old
        time.sleep(120)
    os.kill(os.getpid(), signal.SIGKILL)

with DAG("plain", schedule=None) as plain:  # airflow
    bash("task")
with DAG("broken", schedule=None, default_args={"lineage_policy": {"include_sql": False}}) as broken:
    bash("task")
with DAG("team", schedule=None, tags=["pii"]) as team:
    bash("task")
with DAG("killed", schedule=None) as killed:
    for task_id, policy in {"off": {"emit": False}, "on": {}}.items():
        PythonOperator(
            task_id=task_id,
            python_callable=get_lost,
            on_failure_callback=call_back,
            lineage_policy=policy,
        )
"""
STOP_HEARTBEATS = "UPDATE task_instance SET last_heartbeat_at = '2020-01-01 00:00:00' WHERE state = 'running'"
#: A fault in redaction, which runs in a task's fork or in the scheduler's pool.
SETTINGS = """
from ol_authoring._redaction.redactor import Redactor

redacted = Redactor.redacted
Redactor.redacted = lambda self: 1 / 0 if "broken" in self._event.job.name else redacted(self)
"""
#: One fault of each kind, in a process that no component has set up.
FAULTS = """
import airflow, os
from airflow.providers.openlineage.utils.emission_policy import resolve_dag_emission_policy
from ol_authoring._compat import patching
from ol_authoring._enforcement import issuer, seams
from ol_authoring._seams import all_seams
from tests.support.compat import DAG, bash, round_trip

dag = DAG("d", schedule=None)
slow, quiet = bash("slow_" + "a" * 60, dag=dag), bash("quiet", dag=dag, lineage_policy={"emit": False})
redacted = bash("redacted", dag=dag, lineage_policy={"include_sql": False})
for task in (slow, slow, quiet, redacted):
    issuer.for_task(task, "d", task.task_id, None)
stored = round_trip(dag)
stored.default_args = {"_ol_authoring": "{"}
resolve_dag_emission_policy("d", stored)
patching._faults.update({seam: "gone" for seam in all_seams() if seam.wrap is seams._gate})
issuer.for_task(redacted, "d", "redacted", None)
os.environ["AIRFLOW__OL_AUTHORING__RULES_FILE"] = "absent.yaml"
issuer.for_task(redacted, "d", "redacted", None)
"""


class StatsD(socketserver.UDPServer):
    def __init__(self):
        self.counts = counts = collections.Counter()

        class Handler(socketserver.BaseRequestHandler):
            def handle(self):
                for line in self.request[0].decode().splitlines():
                    if line.startswith(PREFIX):
                        reason, value = line.removeprefix(PREFIX).removesuffix("|c").split(":")
                        counts[reason] += int(value)

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, daemon=True).start()


@pytest.fixture(scope="module")
def listener():
    with StatsD() as server:
        yield server
        server.shutdown()


@pytest.fixture
def counts(listener):
    listener.counts.clear()
    return listener.counts


@pytest.fixture(scope="module")
def counting_home(new_home, listener):
    host, port = listener.server_address
    return lambda **options: new_home(
        metrics__statsd_on=True, metrics__statsd_host=host, metrics__statsd_port=port, **options
    )


@pytest.fixture(scope="module")
def cluster(counting_home):
    home = counting_home(core__executor="LocalExecutor", ol_authoring__rules_file="rules.json")
    home.env["_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK"] = "1"  # Airflow 2 on SQLite
    home.configure(scheduler__task_instance_heartbeat_timeout_detection_interval=1)
    (home.path / "rules.json").write_text("[]")
    (home.path / "config").mkdir()
    (home.path / "config/airflow_local_settings.py").write_text(SETTINGS)
    (home.dags / "counted.py").write_text(DAGS)
    with Cluster(home) as running:
        if AIRFLOW >= (3, 0):
            running.start("dag-processor", "api-server")
        running.start("scheduler")
        running.wait_for_dags("plain", "broken", "team", "killed")
        yield running


@pytest.mark.every_version
def test_each_reason_has_its_counter_and_a_silenced_task_is_no_fault(counting_home, counts):
    slow = {
        "scope": {"dag_id": "d", "task_id": "slow_(a|aa)+b"},
        "match_mode": "regex",
        "controls": {"emit": True},
    }
    counting_home(openlineage__emission_policy=json.dumps([slow])).run("-c", FAULTS)
    wait_for(lambda: counts["unreadable_rules"], "the last count", timeout=10)
    assert counts == {"slow_regex": 2, "unreadable_record": 1, "missing_seam": 1, "unreadable_rules": 1}


def test_a_fault_in_a_fork_or_in_the_pool_is_counted(cluster, counts):
    for dag_id in ("plain", "broken"):
        cluster.trigger(dag_id)
    cluster.wait_for_last_events("plain")
    assert "COMPLETE" in cluster.types("plain")
    assert cluster.wait_for_runs("broken") == ["success"]
    cluster.wait_for(lambda: counts.total() >= 4, "the counts")
    assert counts == {"internal_error": 4}
    assert cluster.types("broken") == cluster.types("broken.task") == []


def test_an_outage_of_the_rules_file_is_counted_in_each_component(cluster, counts):
    (cluster.home.path / "rules.json").unlink()
    cluster.trigger("plain", "outage")
    cluster.wait_for(lambda: counts.total() >= 4, "the counts of the scheduler and the worker")
    assert counts == {"unreadable_rules": 4}
    if AIRFLOW >= (3, 0):
        cluster.api("PATCH", "/dags/plain/dagRuns/outage/taskInstances/task", new_state="failed")
        cluster.wait_for(lambda: counts["unreadable_rules"] >= 5, "the count of the API server")


def test_a_typo_in_one_teams_floor_stops_only_its_events_until_it_is_mended(cluster, counts):
    floor = {"scope": {"tag": "pii"}, "controls": {"include_run_conf": False}, "locked": "floor"}
    (cluster.home.path / "rules.json").write_text(json.dumps([{**floor, "descripton": "HR"}]))
    for dag_id in ("team", "plain"):
        cluster.trigger(dag_id, "typo", {"id": "mk_conf_x"})
    cluster.wait_for(lambda: counts["invalid_rule"] >= 4, "the counts of the scheduler and the worker")
    cluster.wait_for(
        lambda: "mk_conf_x" in json.dumps(cluster.events("plain.task")), "the other team's event"
    )
    assert counts["invalid_rule"] == 4
    assert cluster.types("team") == cluster.types("team.task") == []
    assert "a rule that may protect it is broken" in cluster.log("scheduler")

    (cluster.home.path / "rules.json").write_text(json.dumps([floor]))
    cluster.trigger("team", "mended", {"id": "mk_conf_x"})
    cluster.wait_for_last_events("team")
    assert cluster.types("team.task") == ["START", "COMPLETE"]
    assert "mk_conf_x" not in json.dumps(cluster.events("team") + cluster.events("team.task"))


def test_a_callback_that_the_dag_processor_runs_obeys_its_tasks_policy(cluster):
    """It comes last, as Airflow may repeat such a callback during a later test."""

    def both_have_run():
        if AIRFLOW >= (3, 0):
            with closing(sqlite3.connect(cluster.home.path / "airflow.db", timeout=60)) as database, database:
                database.execute(STOP_HEARTBEATS)
        return len(list(cluster.home.path.glob("called-*"))) == 2

    (cluster.home.path / "rules.json").write_text("[]")
    cluster.trigger("killed")
    cluster.wait_for(both_have_run, "the callbacks")
    assert cluster.types("callback_on")
    assert cluster.types("callback_off") == []
