"""A real scheduler (on Airflow 3 with DAG processor and API server) that sends by HTTP."""

import json
import re
import time

import pytest

from tests.dags import markers
from tests.support import markers as checks
from tests.support.cluster import Cluster
from tests.support.compat import AIRFLOW
from tests.support.fields import assert_all_are_listed
from tests.support.home import ROOT

airflow_3 = pytest.mark.skipif(AIRFLOW < (3, 0), reason="needs the API server of Airflow 3")

# Provider 2.19, which runs with Airflow 3.0, shares the scheduler's SQLite connections with its pool.
ON_POSTGRESQL = AIRFLOW == (3, 0)
pytestmark = pytest.mark.services if ON_POSTGRESQL else pytest.mark.slow

LOCK = {"scope": {"dag_id": "endings", "task_id": "on_skip"}, "controls": {"emit": False}, "locked": True}
CLUSTER_POLICY = """
from ol_authoring import extend_global_openlineage_emission_policy

def task_policy(task):
    if task.dag_id == "by_cluster_policy":
        extend_global_openlineage_emission_policy(task, emit=task.task_id.startswith("on_"))
"""
RENAMED = """
from tests.support.compat import DAG, bash

for dag_id, hide in [("renamed", True), ("renamed_twin", False)]:
    with DAG(dag_id, schedule=None, default_args={"lineage_policy": {"hide_silenced_tasks": hide}}) as dag:
        bash("old_secret", lineage_policy={"emit": False}) >> bash("report")  # airflow
    globals()[dag_id] = dag
"""
LARGE = """
from airflow.providers.standard.operators.empty import EmptyOperator
from tests.support.compat import DAG

POLICY = {"max_event_bytes": 300_000, "mask": ["emails"], "rename_datasets": {"a/.*": "a/b"}}
DEFAULTS = {"lineage_policy": POLICY}
with DAG("large", schedule=None, description="Ask zoe@example.org", default_args=DEFAULTS) as dag:
    for number in range(1800):
        EmptyOperator(task_id=f"load_the_partition_of_region_{number}")
"""
LOOPS = """
from ol_authoring import lineage_policy
from tests.support.compat import DAG, bash, task_group  # airflow

def ends(loop):
    return loop.index == 2

with DAG("loops", schedule=None) as dag:
    for name, policy in [("twin", {}), ("listed", {"include_only": ["lineage"]}), ("off", {"emit": False})]:
        group = task_group(group_id=name)(lambda: bash("step"))
        lineage_policy(policy)(group).loop(max_iterations=3, until=ends)
"""
FIRST_RUNS = ("endings", "producer", "off_dag", "by_cluster_policy", "renamed", "renamed_twin")


@pytest.fixture(scope="module")
def cluster(new_home, request):
    home = new_home(core__executor="LocalExecutor")
    if ON_POSTGRESQL:
        url = request.getfixturevalue("postgres")
        home.configure(database__sql_alchemy_conn=f"postgresql+psycopg2://{url}")
        home.airflow("db", "migrate")
    home.env["_AIRFLOW__SKIP_DATABASE_EXECUTOR_COMPATIBILITY_CHECK"] = "1"  # Airflow 2 on SQLite
    home.env["AIRFLOW_CONN_WAREHOUSE"] = json.dumps(
        {"conn_type": "sqlite", "host": f"{home.path}/warehouse.db"}
    )
    home.configure(ol_authoring__rules_file=home.path / "rules.json")
    (home.path / "rules.json").write_text("[]")
    (home.path / "config").mkdir()
    (home.path / "config/airflow_local_settings.py").write_text(CLUSTER_POLICY)
    home.add_dags(ROOT / "tests/dags/run_time.py", ROOT / "tests/dags/marker_runs.py")
    (home.dags / "renamed.py").write_text(RENAMED)
    (home.dags / "large.py").write_text(LARGE)
    if AIRFLOW >= (3, 4):
        (home.dags / "loops.py").write_text(LOOPS)
    with Cluster(home) as running:
        if AIRFLOW >= (3, 0):
            running.start("dag-processor", "api-server")
        running.start("scheduler", "triggerer")
        running.wait_for_dags(*FIRST_RUNS)
        for dag_id in FIRST_RUNS:
            running.trigger(dag_id)
        running.wait_for_runs("off_dag")
        running.wait_for_event("by_cluster_policy", "COMPLETE")
        # Airflow fails a deferred task that resumes before the executor has reported its first half.
        ended = "('success', 'failed', 'skipped')"
        unfinished = f"SELECT state FROM task_instance WHERE state IS NULL OR state NOT IN {ended}"
        running.wait_for(
            lambda: running.query(unfinished) == [("deferred",)] * 2, "all but the deferred tasks"
        )
        time.sleep(2)
        (home.path / "resume").touch()
        running.wait_for_event("endings", "FAIL")
        yield running


def emitting(cluster, dag_id):
    (start, *_) = cluster.events(dag_id)
    return {
        name for name, task in start["job"]["facets"]["airflow"]["tasks"].items() if task["emits_ol_events"]
    }


def run_once(cluster, dag_id, run_id, **kwargs):
    ended = len(cluster.wait_for_runs(dag_id, 0))
    cluster.trigger(dag_id, run_id, **kwargs)
    cluster.wait_for_runs(dag_id, ended + 1)


def run_subscriber_after(cluster, producer, **kwargs):
    """Producers take turns: Airflow starts no run for an asset event that comes while another is queued."""
    completed = cluster.types("subscriber").count("COMPLETE")
    cluster.trigger(producer, **kwargs)
    cluster.wait_for_event("subscriber", "COMPLETE", completed + 1)


@pytest.mark.parametrize(
    ("ending", "state"),
    [
        ("succeed", "success"),
        ("fail", "failed"),
        ("retry", "success"),
        ("skip", "skipped"),
        ("defer", "success"),
        ("die", "failed"),
    ],
)
def test_a_silenced_task_sends_nothing_however_it_ends(cluster, ending, state):
    states = dict(cluster.query("SELECT task_id, state FROM task_instance WHERE dag_id = 'endings'"))
    assert states[f"off_{ending}"] == states[f"on_{ending}"] == state
    assert cluster.types(f"endings.on_{ending}")[0] == "START"
    assert cluster.types(f"endings.off_{ending}") == []


@pytest.mark.skipif(AIRFLOW >= (3, 0), reason="no listener hears of it while the supervisor lives")
def test_the_fail_event_that_airflow_sends_for_a_killed_task_obeys_the_record(cluster):
    cluster.wait_for_event("endings.on_die", "FAIL")
    assert cluster.types("endings.off_die") == []


def test_a_hanging_extractor_is_never_called_when_extraction_is_off(cluster):
    assert cluster.types("endings.extraction_off") == ["START", "COMPLETE"]
    assert [file.name for file in cluster.home.path.glob("extracted-*")] == ["extracted-extraction_on"]


def test_the_scheduler_sends_dag_events_only_where_the_record_allows(cluster):
    assert cluster.types("by_cluster_policy") == ["START", "COMPLETE"]
    assert cluster.types("off_dag") == []
    assert cluster.types("off_dag.on_task") == ["START", "COMPLETE"]


def test_a_cluster_policy_takes_effect_in_the_worker_and_the_scheduler(cluster):
    assert cluster.types("by_cluster_policy.on_task") == ["START", "COMPLETE"]
    assert cluster.types("by_cluster_policy.off_mapped") == []
    assert emitting(cluster, "by_cluster_policy") == {"on_task"}


def test_a_hidden_task_still_starts_other_dags_and_is_not_named_in_them(cluster):
    for count, producer in enumerate(("producer", "open_producer"), 1):
        if producer == "open_producer":
            cluster.trigger(producer)
        for dag_id in ("consumer", "listed_consumer", "triggered"):
            cluster.wait_for_event(dag_id, "COMPLETE", count)
        cluster.wait_for_event(producer, "COMPLETE")
    assert "open_producer.open_writer" in json.dumps(cluster.events("consumer"))
    assert "open_producer.open_trigger" in json.dumps(cluster.events("triggered"))
    assert "secret_" not in json.dumps(cluster.events())


def test_the_allow_list_keeps_an_upstream_job_and_withholds_its_asset_events_extra(cluster):
    twin, sent = (json.dumps(cluster.events(dag_id)) for dag_id in ("consumer", "listed_consumer"))
    assert "c-7731" in twin and "c-7731" not in sent
    assert "open_producer.open_writer" in sent


def test_a_dag_that_an_asset_starts_masks_what_the_writing_task_masks(cluster):
    sent = json.dumps(cluster.events("consumer"))
    assert '"contact": "[redacted]"' in sent and "zoe@" not in sent


def test_a_dag_that_an_asset_starts_does_not_repeat_what_the_writing_task_withholds(cluster):
    run_subscriber_after(cluster, "listed_producer", run_id="for-p-7731")
    sent = json.dumps(cluster.events("subscriber"))
    assert "listed_producer.writer" in sent and "p-7731" not in sent


def test_a_dag_that_an_asset_starts_does_not_repeat_the_conf_that_the_writing_task_withholds(cluster):
    run_subscriber_after(cluster, "conf_producer", conf={"who": "Zoe Park"})
    run_subscriber_after(cluster, "conf_producer_twin", conf={"who": "Ann Lee"})
    events = cluster.events("subscriber")
    extras = json.dumps([each["run"]["facets"].get("jobDependencies") for each in events])
    assert "conf_producer.writer" in extras and "Ann Lee" in extras
    assert "Zoe" not in json.dumps(events)


def test_the_trigger_forms_defaults_posted_back_change_no_policy(cluster):
    from tests.dags.run_time import form

    defaults = form.params.dump()
    assert defaults == {"_openlineage_emission_policy": {"emit": True}}
    run_once(cluster, "form", "run", conf=defaults)
    cluster.wait_for_last_events("form")
    assert "COMPLETE" in cluster.types("form")
    assert cluster.types("form.on_task") == ["START", "COMPLETE"]
    assert cluster.types("form.off_flag") == []


@airflow_3
def test_states_set_through_the_api_obey_the_record_and_locks(cluster):
    def mark(task_id, state):
        cluster.api("PATCH", f"/dags/endings/dagRuns/run/taskInstances/{task_id}", new_state=state)

    skip_events = cluster.types("endings.on_skip")
    (cluster.home.path / "rules.json").write_text(json.dumps([LOCK]))
    for task_id, state in [("off_succeed", "failed"), ("off_fail", "success"), ("on_skip", "failed")]:
        mark(task_id, state)
    cluster.api("PATCH", "/dags/off_dag/dagRuns/run", state="failed")
    # The twins go last through the same pool, so once they have arrived nothing earlier is on its way.
    mark("on_succeed", "failed")
    mark("on_fail", "success")
    cluster.api("PATCH", "/dags/by_cluster_policy/dagRuns/run", state="failed")
    cluster.wait_for_event("endings.on_succeed", "FAIL")
    cluster.wait_for_event("endings.on_fail", "COMPLETE")
    cluster.wait_for_event("by_cluster_policy", "FAIL")
    assert cluster.types("endings.off_succeed") == cluster.types("endings.off_fail") == []
    assert cluster.types("endings.on_skip") == skip_events
    assert cluster.types("off_dag") == []


@pytest.fixture(scope="module")
def subclass_rule(cluster):
    """It is added while the cluster runs, after a run whose DAG was stored without its bases."""
    run_once(cluster, "by_class", "before")
    cluster.wait_for_last_events("by_class")
    assert "COMPLETE" in cluster.types("by_class")
    assert emitting(cluster, "by_class") == {"off_subclass", "off_mapped", "on_task"}
    scope = {"operator": r".*run_time\.Vault"}
    rule = {"scope": scope, "match_mode": "regex", "subclasses": True, "controls": {"emit": False}}
    (cluster.home.path / "rules.json").write_text(json.dumps([rule]))


def test_a_subclass_rule_that_is_added_while_airflow_runs_holds_before_and_after_the_next_parse(
    cluster, subclass_rule
):
    def mark_failed(run_id, *task_ids):
        for task_id in task_ids:
            cluster.api(
                "PATCH", f"/dags/by_class/dagRuns/{run_id}/taskInstances/{task_id}", new_state="failed"
            )

    if AIRFLOW >= (3, 0):
        mark_failed("before", "off_subclass")
    with (cluster.home.dags / "run_time.py").open("a") as file:
        file.write("# parse again\n")
    stored = "SELECT 1 FROM serialized_dag WHERE dag_id = 'by_class' AND CAST(data AS text) LIKE '%.Vault%'"
    cluster.wait_for(lambda: cluster.query(stored), "the bases in the record")
    run_once(cluster, "by_class", "after")
    cluster.wait_for_event("by_class", "START", 2)
    cluster.wait_for_event("by_class.on_task", "COMPLETE", 2)
    _, start = [event for event in cluster.events("by_class") if event["eventType"] == "START"]
    tasks = start["job"]["facets"]["airflow"]["tasks"]
    assert {name for name, task in tasks.items() if task["emits_ol_events"]} == {"on_task"}
    if AIRFLOW >= (3, 0):
        mark_failed("after", "off_subclass", "on_task")
        cluster.wait_for_event("by_class.on_task", "FAIL")  # last through the same pool
    (cluster.home.path / "rules.json").write_text("[]")
    assert cluster.types("by_class.on_task")[:4] == ["START", "COMPLETE"] * 2
    assert (
        cluster.types("by_class.off_subclass")
        == cluster.types("by_class.off_mapped")
        == ["START", "COMPLETE"]
    )


def test_an_edit_of_the_rules_file_takes_effect_without_a_restart(cluster):
    silence = json.dumps([{"scope": {"dag_id": "hot"}, "controls": {"emit": False}}])
    for run_id, text in [("silenced", silence), ("half_written", "[{"), ("whole", "[]")]:
        (cluster.home.path / "rules.json").write_text(text)
        run_once(cluster, "hot", run_id)
        time.sleep(1)
    cluster.wait_for_event("hot", "COMPLETE")
    assert [e["run"]["facets"]["airflowDagRun"]["dagRun"]["run_id"] for e in cluster.events("hot")] == [
        "whole"
    ] * 2
    assert "hot: no event is sent, as the rules are unreadable" in cluster.log("scheduler")


def test_a_hidden_task_that_was_renamed_is_not_named_when_an_old_run_is_cleared(cluster):
    dag_ids = ("renamed", "renamed_twin")
    for dag_id in dag_ids:
        cluster.wait_for_event(dag_id, "COMPLETE")
    (cluster.home.dags / "renamed.py").write_text(RENAMED.replace("old_secret", "new_secret"))
    stored = "SELECT DISTINCT dag_id FROM serialized_dag WHERE CAST(data AS text) LIKE '%new_secret%'"
    cluster.wait_for(lambda: len(cluster.query(stored)) == 2, "the new name")
    for dag_id in dag_ids:
        cluster.clear(dag_id)
    for dag_id in dag_ids:
        cluster.wait_for_event(dag_id, "COMPLETE", 2)
    assert "old_secret" in cluster.events("renamed_twin")[-1]["run"]["facets"]["airflowState"]["tasksState"]
    assert "_secret" not in json.dumps(cluster.events("renamed"))


@pytest.fixture(scope="module")
def marker_events(cluster):
    cluster.wait_for_dags(*markers.FEW_CASES)
    for dag_id in markers.FEW_CASES:
        cluster.trigger(dag_id, "ticket-mk_run_id_x", markers.RUN_CONF, note="mk_note_x")
    for dag_id in markers.FEW_CASES:
        cluster.wait_for_last_events(dag_id)
    return {dag_id: checks.as_events(cluster.events(), dag_id) for dag_id in markers.FEW_CASES}


@pytest.mark.parametrize("name", markers.FEW_CASES)
def test_a_policy_withholds_its_markers_and_changes_nothing_else(marker_events, name):
    events = marker_events[name]
    checks.assert_all(marker_events["twin"], events, markers.FEW_CASES[name], full=True, scheduler=True)
    assert events.for_dag().types == ["START", "FAIL"]
    assert events.for_task("look_up").types == ["START", "START", "COMPLETE", "COMPLETE"]  # with its query's


def test_a_withheld_run_id_has_one_stand_in_in_all_of_a_runs_events(marker_events):
    facets = [event["run"]["facets"] for event in marker_events["allow_list"]]
    infos = [facet[name] for facet in facets for name in ("airflow", "airflowDagRun") if name in facet]
    (stand_in,) = {info["dagRun"]["run_id"] for info in infos}
    assert stand_in.startswith("withheld__20")


@pytest.mark.skipif(AIRFLOW < (3, 4), reason="loops came with Airflow 3.4")
def test_a_loops_gate_follows_its_group_in_the_worker_and_the_scheduler(cluster):
    cluster.wait_for_dags("loops")
    cluster.trigger("loops", conf={"employee": "E-20417"})
    cluster.wait_for_last_events("loops")
    assert emitting(cluster, "loops") == {"twin.step", "twin.ends", "listed.step", "listed.ends"}
    assert cluster.types("loops.listed.ends") == cluster.types("loops.twin.ends") == ["START", "COMPLETE"] * 2
    assert "E-20417" in json.dumps(cluster.events("loops.twin.ends"))
    assert "E-20417" not in json.dumps(cluster.events("loops.listed.ends"))
    assert cluster.types("loops.off.ends") == []


def test_the_table_lists_every_field_that_the_scheduler_and_the_servers_have_sent(cluster):
    """The marker DAG is left out, as it makes up fields."""
    events = [
        event for event in cluster.events() if event["job"]["name"].split(".")[0] not in markers.FEW_CASES
    ]
    assert_all_are_listed(events)


def test_the_start_of_a_dag_of_1800_tasks_fits_a_backend_and_the_log_says_what_went(cluster):
    cluster.wait_for_dags("large")
    cluster.trigger("large")
    cluster.wait_for_event("large", "START")
    start = cluster.events("large")[0]
    assert len(json.dumps(start)) <= 300_000
    assert start["run"]["facets"]["airflowDagRun"]["dag"]["dag_id"] == "large"
    assert "zoe@" not in json.dumps(start)
    warning = re.search(r"large: the event has ([\d,]+) bytes.* without (.*)", cluster.log("scheduler"))
    assert int(warning[1].replace(",", "")) > 600_000
    assert "job.facets.airflow" in warning[2]
