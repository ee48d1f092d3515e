"""`ol-authoring explain` against the real events of every example DAG."""

import json
import re
import runpy
import subprocess
import sys

import pytest

from tests.support.compat import DAG
from tests.support.home import ROOT

pytestmark = pytest.mark.once
EXAMPLES = ROOT / "examples"
RULES = EXAMPLES / "rules.yaml"


@pytest.fixture(scope="module")
def explained():
    command = [
        sys.executable,
        "-m",
        "ol_authoring",
        "explain",
        EXAMPLES,
        "--rules",
        RULES,
        "--format",
        "json",
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {dag["dag_id"]: dag for dag in json.loads(output)["dags"]}


def assert_agree(entry, events):
    says = {name: decision["value"] for name, decision in entry["controls"].items()}
    assert bool(events) == says["emit"]
    assert [kind for kind in events.kinds if entry["sends"][kind] == "withheld"] == []
    assert ("conf" in events.kinds) == (entry["sends"]["conf"] == "sent")
    for event in events:
        facets = {**event["run"]["facets"], **event["job"]["facets"]}
        airflow = facets.get("airflowDagRun") or facets["airflow"]
        assert ("conf" in airflow["dagRun"]) == says["include_run_conf"]
        assert ("ownership" in facets) == ("ownership" not in says["exclude_facets"])
        names = [f"{dataset['namespace']}/{dataset['name']}" for dataset in event["outputs"]]
        assert not any(re.fullmatch(pattern, name) for pattern in says["exclude_datasets"] for name in names)
        if "task" in airflow:
            assert ("do_xcom_push" in airflow["task"]) == says["include_full_task_info"]
        if entry.get("operator", "").endswith("BashOperator"):
            assert ("sourceCode" in facets) == says["include_source_code"]


@pytest.mark.parametrize(
    "file", [f.name for f in sorted(EXAMPLES.glob("*.py")) if f.name != "team_policies.py"]
)
def test_explain_agrees_with_the_events(lineage_events, explained, monkeypatch, file):
    monkeypatch.syspath_prepend(EXAMPLES)
    (dag,) = (value for value in runpy.run_path(EXAMPLES / file).values() if isinstance(value, DAG))
    events = lineage_events(dag, rules=RULES, conf={"employee": "E-20417"})

    assert "withheld" not in {explained[dag.dag_id]["sends_with_tasks"][kind] for kind in events.kinds}
    assert_agree(explained[dag.dag_id], events.for_dag())
    assert {task["task_id"] for task in explained[dag.dag_id]["tasks"]} == set(dag.task_dict)
    for task in explained[dag.dag_id]["tasks"]:
        assert_agree(task, events.for_task(task["task_id"]))
        hidden = task["controls"]["hide_silenced_tasks"]["value"] and not task["controls"]["emit"]["value"]
        assert bool(events.find(task["task_id"])) != hidden
