"""The markers again, in a run that is quick enough for every supported version."""

import functools
import json

import pytest
from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector

from tests.dags import markers
from tests.support import markers as checks
from tests.support.compat import AIRFLOW, DAG, Asset, PythonOperator, bash
from tests.support.redaction import plan, redact


@pytest.fixture(scope="module")
def run(lineage_events, tmp_path_factory):
    @functools.cache
    def events_of(name):
        connection = {"conn_type": "sqlite", "host": str(tmp_path_factory.mktemp(name) / "warehouse.db")}
        dag = markers.build("d", markers.FEW_CASES[name].policy, full=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
            # Other tests have the provider fork. Airflow 2 cannot share SQLite connections with a thread.
            patch.setenv("AIRFLOW__OPENLINEAGE__EXECUTE_IN_THREAD", str(AIRFLOW >= (3, 0)))
            return lineage_events(dag, conf=markers.RUN_CONF, expect_failure=True)

    return events_of


@pytest.mark.every_version
@pytest.mark.parametrize("name", markers.FEW_CASES)
def test_markers_leave_only_without_their_controls(run, name):
    events = run(name)
    checks.assert_all(run("twin"), events, markers.FEW_CASES[name], full=True)
    assert events.for_dag().types == ["FAIL"]
    events.assert_absent("_lineage_marks")
    events.assert_absent("_ol_authoring")


@pytest.mark.every_version
def test_plain_json_is_redacted_as_the_clients_objects_are(run):
    twin, sent = run("twin"), run("allow_list")
    redacted = [redact(event, plan(include_only=["lineage"])) for event in twin]
    assert checks.fields(redacted) == checks.fields(sent)
    assert twin.find("mk_conf_x")


def touch_many(report_output):
    for number in range(150):
        get_hook_lineage_collector().add_output_asset(None, uri=f"file:///tmp/part-{number}")
    if report_output:
        get_hook_lineage_collector().add_output_asset(None, uri="file:///data/real")


@pytest.fixture(scope="module")
def events(lineage_events):
    with DAG("lists", schedule=None, tags=["finance"]) as dag:
        temporary = {"exclude_datasets": ["file//tmp/.*"]}
        PythonOperator(task_id="noisy", python_callable=touch_many, op_args=[True])
        PythonOperator(
            task_id="by_hook", python_callable=touch_many, op_args=[True], lineage_policy=temporary
        )
        PythonOperator(
            task_id="by_outlet",
            python_callable=touch_many,
            op_args=[False],
            outlets=[Asset("file:///data/real")],
            lineage_policy=temporary,
        )
        bash(
            "by_uri",
            inlets=[Asset("file:///tmp/staged")],
            outlets=[Asset("file:///tmp/part"), Asset("file:///data/real")],
            lineage_policy={"exclude_datasets": ["file:///tmp/.*"]},
        )
        bash("all_facets", outlets=[Asset("file:///data/other")])
        bash("few_facets", lineage_policy={"exclude_facets": ["tags", "airflow"]})
    rule = {
        "scope": {"dag_id": "lists", "task_id": "few_facets"},
        "controls": {"exclude_facets": ["sourceCode"]},
    }
    return lineage_events(dag, rules=[rule])


@pytest.mark.parametrize("task_id", ["by_hook", "by_outlet", "by_uri"])
def test_excluded_temporary_objects_do_not_crowd_out_the_real_output(events, task_id):
    assert len(events.for_task("noisy")[-1]["outputs"]) >= 100
    assert [dataset["name"] for dataset in events.for_task(task_id)[-1]["outputs"]] == ["/data/real"]
    assert events.for_task(task_id)[-1]["inputs"] == []


def test_excluded_facets_add_up_and_cover_those_that_the_client_adds(events):
    def facets(task_id):
        return [{*event["run"]["facets"], *event["job"]["facets"]} for event in events.for_task(task_id)]

    for every, few in zip(facets("all_facets"), facets("few_facets"), strict=True):
        assert every - few == {"tags", "airflow", "sourceCode"}


@pytest.mark.every_version
def test_a_rename_or_a_path_holds_for_each_copy_of_a_tasks_assets(lineage_events):
    """From 2.21 on, the provider has them as text and as lists."""
    assets = {
        "inlets": [Asset("https://files.example/tmp_layoffs?sig=s-7731", extra={"for": "Zoe Park"})],
        "outlets": [Asset("file:///out/pay", extra={"for": "Ann Lee"})],
    }
    policies = {
        "twin": {},
        "renamed": {"rename_datasets": {"(.*)tmp_layoffs": r"\1tmp_1"}},
        "excluded": {"exclude_datasets": [".*tmp_layoffs"]},
        "inlets": {"exclude_fields": ["run.facets.airflow.task.inlets.extra"]},
        "outlets": {"exclude_fields": ["run.facets.airflow.task.outlets_list.extra"]},
        "listed": {"include_only": ["lineage", "run.facets.airflow.task.outlets.extra"]},
    }
    with DAG("assets", schedule=None) as dag:
        for task_id, policy in policies.items():
            bash(task_id, lineage_policy=policy, **assets)
    events = lineage_events(dag)

    def sent(task_id):
        texts = ("tmp_layoffs", "s-7731", "Zoe Park", "Ann Lee")
        return [text for text in texts if events.for_task(task_id).find(text)]

    assert {task_id: sent(task_id) for task_id in policies} == {
        "twin": ["tmp_layoffs", "s-7731", "Zoe Park", "Ann Lee"],
        "renamed": ["Zoe Park", "Ann Lee"],
        "excluded": ["Ann Lee"],
        "inlets": ["tmp_layoffs", "s-7731", "Ann Lee"],
        "outlets": ["tmp_layoffs", "s-7731", "Zoe Park"],
        "listed": ["tmp_layoffs", "Ann Lee"],
    }
    twin, listed = (
        events.for_task(name)[0]["run"]["facets"]["airflow"]["task"] for name in ("twin", "listed")
    )
    assert [listed.get(key) for key in ("outlets", "outlets_list")] == [
        twin["outlets"],
        twin.get("outlets_list"),
    ]
