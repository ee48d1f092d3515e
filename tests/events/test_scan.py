"""`scan` on the events of real runs."""

import json

import pytest

from tests.cli.project import Project
from tests.support.compat import DAG, BashOperator, PythonOperator

pytestmark = pytest.mark.once
# Outside the function, as its source is sent.
BAD_ROW = "no account for ann@example.org, card 4111 1111 1111 1111"


def reject(api_key):
    raise LookupError(BAD_ROW)


def leaky(policy):
    defaults = {"owner": "zoe@example.org", "lineage_policy": {"include_full_task_info": True, **policy}}
    with DAG("leaky", schedule=None, default_args=defaults) as dag:
        BashOperator(task_id="load", bash_command="PGPASSWORD=hunter2 true {{ dag_run.conf.to }}")
        PythonOperator(task_id="notify", python_callable=reject, op_kwargs={"api_key": "k-7731"})
    return dag


def test_the_suggested_policy_gives_a_clean_scan(lineage_events, tmp_path, capfd):
    project = Project(tmp_path, capfd)

    def run_and_scan(policy):
        events = lineage_events(leaky(policy), conf={"to": "lee@example.org"}, expect_failure=True)
        (tmp_path / "events").write_text("\n".join(map(json.dumps, events)))
        return project.run("scan", tmp_path / "events", "--format=json")

    before = run_and_scan({})
    assert {(each["code"], each["job"], each["path"]) for each in before.json["findings"]} >= {
        ("secret", "leaky.load", "job.facets.sourceCode.sourceCode"),
        ("secret", "leaky.notify", "run.facets.airflow.task.op_kwargs.api_key"),
        ("email", "leaky", "run.facets.airflowDagRun.dagRun.conf.to"),
        ("email", "leaky.notify", "run.facets.errorMessage.message"),
        ("card", "leaky.notify", "run.facets.errorMessage.stackTrace"),
    }
    assert [each for each in before.json["findings"] if "owner" in each["path"]] == []
    after = run_and_scan(before.json["dags"][0]["policy"])
    assert (after.status, after.json["findings"], after.json["events"]) == (0, [], before.json["events"])
