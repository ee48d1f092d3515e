"""CeleryExecutor with PostgreSQL, Redis and a separate worker."""

import json
import shutil
import subprocess

import pytest

from ol_authoring import explain
from tests.dags import markers
from tests.support import markers as checks
from tests.support.cluster import Cluster, free_port, stop_tree
from tests.support.home import ROOT

pytestmark = pytest.mark.services

KILLED = """
import os, signal
from airflow.sdk import DAG, task

@task
def kill_the_worker():
    os.kill(os.getppid(), signal.SIGKILL)  # the pool process that supervises this task
    os._exit(1)

with DAG("killed", schedule=None):
    kill_the_worker.override(task_id="on")()
    kill_the_worker.override(task_id="off", lineage_policy={"emit": False})()
"""


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    assert shutil.which("redis-server"), "install Redis, or run `make test`, which does not need it"
    port = str(free_port())
    command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
    server = subprocess.Popen(command, cwd=tmp_path_factory.mktemp("redis"), stdout=subprocess.DEVNULL)
    yield f"redis://127.0.0.1:{port}/0"
    stop_tree(server)


@pytest.fixture(scope="module")
def cluster(new_home, postgres, redis):
    home = new_home(
        core__executor="CeleryExecutor",
        database__sql_alchemy_conn=f"postgresql+psycopg2://{postgres}",
        celery__broker_url=redis,
        celery__result_backend=redis,
        celery__sync_parallelism=1,
        ol_authoring__rules_file=ROOT / "demo/rules.yaml",
    )
    home.env["AIRFLOW_CONN_WAREHOUSE"] = f"postgres://{postgres}"
    home.add_dags(ROOT / "demo/dags/payroll.py", ROOT / "tests/dags/marker_runs.py")
    (home.dags / "killed.py").write_text(KILLED)
    home.airflow("db", "migrate")
    with Cluster(home) as running:
        running.start("dag-processor", "worker", "api-server", "scheduler")
        running.wait_for_dags("payroll", *markers.FEW_CASES)
        for dag_id in ("payroll", *markers.FEW_CASES):
            running.trigger(dag_id, "ticket-mk_run_id_x", markers.RUN_CONF, note="mk_note_x")
        yield running


def test_the_demo_dag_gets_the_same_decisions_as_anywhere_else(cluster, configure):
    from demo.dags.payroll import payroll_dag

    configure(ol_authoring__rules_file=ROOT / "demo/rules.yaml")
    cluster.wait_for_last_events("payroll")
    with_source = set()
    for task in payroll_dag.tasks:
        events, decisions = cluster.events(f"payroll.{task.task_id}"), explain(task)
        assert len(events) == (2 if decisions["emit"].value else 0)
        may_send_source = "source" in decisions["include_only"].value
        assert all(("sourceCode" in event["job"]["facets"]) == may_send_source for event in events)
        assert "mk_conf_x" not in json.dumps(events)
        with_source |= {task.task_id for event in events if "sourceCode" in event["job"]["facets"]}
    assert with_source == {"publish"}
    assert cluster.types("payroll.decrypt") == []
    assert cluster.types("payroll") == ["START", "COMPLETE"]
    assert "execute_workload" in cluster.log("worker")


@pytest.mark.parametrize("name", markers.FEW_CASES)
def test_a_policy_withholds_its_markers_on_a_separate_worker(cluster, name):
    for dag_id in ("twin", name):
        cluster.wait_for_last_events(dag_id)
    twin, events = (checks.as_events(cluster.events(), dag_id) for dag_id in ("twin", name))
    checks.assert_all(twin, events, markers.FEW_CASES[name], full=True, scheduler=True)


def test_the_fail_event_that_the_scheduler_sends_for_a_killed_worker_obeys_the_record(cluster):
    cluster.wait_for_dags("killed")
    cluster.trigger("killed")
    cluster.wait_for_event("killed.on", "FAIL")
    cluster.wait_for_event("killed", "FAIL")
    assert cluster.types("killed.off") == []
    assert "killed.off: emit=false (task)" in cluster.log("scheduler")
