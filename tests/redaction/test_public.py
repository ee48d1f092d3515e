"""`ol_authoring.redact`, on plain JSON from any producer."""

import copy
import json
import subprocess
import sys

import pytest

import ol_authoring
from ol_authoring import Policy, PolicyError, redact

TABLE = {"namespace": "postgres://db:5432", "name": "hr.public.pay"}
OF_SPARK = {
    "eventType": "FAIL",
    "run": {
        "runId": "01a2ad05-6b6f-72f6-8b22-86c6a4e0592d",
        "facets": {
            "spark_properties": {"properties": {"spark.master": "yarn", "fs.s3a.secret.key": "k-58317"}},
            "errorMessage": {"message": "No row for Zoe Park", "programmingLanguage": "JAVA"},
        },
    },
    "job": {
        "namespace": "spark",
        "name": "pay",
        "facets": {"sql": {"query": "SELECT * FROM pay WHERE name = 'Zoe Park'"}},
    },
    "inputs": [TABLE, {"namespace": "s3://lake", "name": "rates"}],
}
OF_DAG = {"job": {"namespace": "airflow", "name": "d", "facets": {"jobType": {"jobType": "DAG"}}}}
OF_DATASET = {"dataset": {**TABLE, "facets": {"documentation": {"description": "Salaries"}}}}


def of_airflow(**facet):
    return {"job": {"namespace": "airflow", "name": "d.t"}, "run": {"facets": {"airflow": facet}}}


@pytest.mark.parametrize("form", [dict, Policy])
@pytest.mark.parametrize(
    ("controls", "withheld"),
    [
        ({"include_only": ["lineage"]}, ["Zoe", "k-58317", "yarn"]),
        ({"include_sql": False}, ["Zoe", "SELECT"]),
        ({"mask": ["secrets"]}, ["k-58317"]),
        ({"mask": ["sql_literals"]}, ["Zoe"]),
        ({"exclude_datasets": [".*pay"]}, ["hr.public"]),
        ({"rename_datasets": {"postgres://db:5432/.*": "dwh://main/pay"}}, ["hr.public"]),
        ({"max_event_bytes": 400}, ["k-58317"]),
    ],
)
@pytest.mark.filterwarnings("ignore:.*no event fits")
def test_each_control_acts_on_another_producers_event(form, controls, withheld):
    before = copy.deepcopy(OF_SPARK)
    sent = json.dumps(redact(before, form(**controls)))
    assert before == OF_SPARK
    assert [text for text in withheld if text in json.dumps(before) and text not in sent] == withheld
    assert "s3://lake" in sent


@pytest.mark.parametrize(
    "policy",
    [
        {},
        {"extract_operator_metadata": False, "hook_lineage": False, "include_full_task_info": False},
        {"hide_silenced_tasks": True},
        {"exclude_facets": ["tags"]},
    ],
)
def test_with_nothing_to_withhold_the_result_is_an_equal_copy_that_shares_nothing(policy):
    sent = redact(OF_SPARK, policy)
    assert sent == OF_SPARK
    sent["inputs"][0]["name"] = "changed"
    assert TABLE["name"] == "hr.public.pay"


@pytest.mark.parametrize(
    ("policy", "sends"),
    [
        ({"emit": False}, []),
        ({"emit_task_events": False}, [OF_DAG]),
        ({"emit_dag_events": False}, [OF_SPARK]),
        ({"emit": False, "emit_task_events": True}, [OF_SPARK]),
    ],
)
def test_an_event_that_the_policy_does_not_send_gives_none(policy, sends):
    for event in (OF_SPARK, OF_DAG):
        assert redact(event, policy) == (event if event in sends else None)


def test_an_event_about_one_dataset_keeps_it_or_is_not_sent():
    assert redact(OF_DATASET, {"include_only": ["lineage"]}) == {"dataset": {**TABLE, "facets": {}}}
    assert redact(OF_DATASET, {"exclude_datasets": [".*pay"]}) is None


def test_it_knows_the_events_own_conf_and_command():
    task = {"bash_command": "./pay --for acme-corp", "note": "Ran ./pay --for acme-corp", "to": "Zoe Park"}
    event = of_airflow(dagRun={"run_id": "for Zoe Park", "conf": {"who": "Zoe Park"}}, task=task)
    assert "Zoe" not in json.dumps(redact(event, {"include_run_conf": False}))
    sent = json.dumps(redact(event, {"include_source_code": False}))
    assert "acme-corp" not in sent and "Zoe" in sent


@pytest.mark.parametrize(("language", "stays"), [("python", True), ("bash", False)])
def test_as_in_airflow_an_error_loses_a_command_and_keeps_a_functions_message(language, stays):
    message = "the payroll file for this month has not arrived yet, so please call the HR desk on Monday"
    source = {"language": language, "sourceCode": message}
    event = {
        "job": {"namespace": "hr", "name": "pay", "facets": {"sourceCode": source}},
        "run": {"facets": {"errorMessage": {"message": message}}},
    }
    assert (message in json.dumps(redact(event, {"include_source_code": False}))) == stays


def test_an_asset_follows_its_dataset():
    outlets = [{"uri": "postgres://db:5432/hr/public/pay"}, {"uri": "s3://lake/rates"}]
    event = of_airflow(task={"outlets": str(outlets)}) | {"outputs": [TABLE]}
    sent = redact(event, {"exclude_datasets": [r".*/hr\.public\.pay"]})
    assert sent == of_airflow(task={"outlets": str(outlets[1:])}) | {"outputs": []}


@pytest.mark.parametrize(
    ("event", "policy", "message"),
    [
        (json.dumps(OF_SPARK), {}, "takes one event as a dict, not a str. For text, pass json.loads"),
        ([OF_SPARK], {}, "not a list"),
        ({"events": [OF_SPARK]}, {}, "is no OpenLineage event"),
        (OF_SPARK, {"include_sq": False}, "Did you mean 'include_sql'"),
        ({"include_sql": False}, OF_SPARK, "event first, and the policy second"),
        (OF_SPARK, None, "got None as the policy"),
        (OF_SPARK, "private", "a Policy or a dict"),
    ],
)
def test_a_wrong_argument_is_named_with_its_line_and_no_content(event, policy, message):
    with pytest.raises(PolicyError, match=message) as raised:
        redact(event, policy)
    assert str(raised.value).startswith(__file__) and "Zoe" not in str(raised.value)


@pytest.mark.once
def test_it_reads_no_rules_and_starts_no_airflow(monkeypatch):
    monkeypatch.setenv(
        "AIRFLOW__OPENLINEAGE__EMISSION_POLICY", '[{"scope": {}, "controls": {"emit": false}}]'
    )
    code = (
        "import sys, ol_authoring\n"
        f"sent = ol_authoring.redact({OF_SPARK}, {{'mask': ['sql_literals'], 'max_event_bytes': 9000}})\n"
        "print(sent['job']['facets']['sql']['query'], 'airflow' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "SELECT * FROM pay WHERE name = ? False\n", done.stderr


def test_the_package_lists_the_names_that_it_imports_on_first_use():
    assert set(ol_authoring.__all__) <= set(dir(ol_authoring))
    assert not hasattr(ol_authoring, "redacted")
