"""The case that runs a DAG with a large conf from start to end, with `dag.test()` on SQLite."""

import json
from functools import partial
from pathlib import Path

from airflow import settings
from airflow.dag_processing.dagbag import DagBag
from airflow.providers.openlineage.plugins.listener import get_openlineage_listener
from airflow.sdk import DAG
from airflow.utils import db

from benchmarks import workloads
from benchmarks.measuring import Numbers, cpu_with_children

_DAG_FILE = """
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

for dag_id, default_args in {default_args}.items():
    with DAG(dag_id, description="Loads the files of {bucket}.", default_args=default_args):
        BashOperator(task_id="load", bash_command="echo {{{{ dag_run.conf.paths | length }}}} in {bucket}")
"""
_POLICIES = {"withheld": {"include_run_conf": False}}


def create_database() -> Numbers:
    db.initdb()
    return {}


def large_conf(values: int, repeats: int, *policies: str) -> Numbers:
    """The CPU time of a run with no policy, and of one under each policy that takes the conf's paths out."""
    dags = _load({"none": {}, **{name: {"lineage_policy": _POLICIES[name]} for name in policies}})
    conf = {"paths": workloads.paths(values)}
    _run(dags["none"], {"paths": []})  # the first run imports much of Airflow
    workloads.take_events()
    times: dict[str, list[float]] = {dag_id: [] for dag_id in dags}
    for _ in range(repeats):
        for dag_id, dag in dags.items():
            times[dag_id].append(cpu_with_children(partial(_run, dag, conf)))
            _check(dag_id, workloads.take_events(), conf["paths"][-1])
    return {dag_id: min(each) for dag_id, each in times.items()}


def _load(default_args: dict[str, dict[str, object]]) -> dict[str, DAG]:
    folder = Path(settings.DAGS_FOLDER)
    folder.mkdir(exist_ok=True)
    (folder / "large_conf.py").write_text(
        _DAG_FILE.format(default_args=default_args, bucket=workloads.BUCKET)
    )
    return DagBag(folder).dags


def _run(dag: DAG, conf: dict[str, list[str]]) -> None:
    assert dag.test(run_conf=conf).state == "success"
    get_openlineage_listener().before_stopping(None)  # waits for the pool that sends the DAG's event


def _check(dag_id: str, lines: list[str], last_path: str) -> None:
    """`dag.test()` sends no START for the DAG."""
    sent = [(event["job"]["name"], event["eventType"]) for event in map(json.loads, lines)]
    assert sent == [(f"{dag_id}.load", "START"), (f"{dag_id}.load", "COMPLETE"), (dag_id, "COMPLETE")], sent
    for line in lines:
        assert workloads.BUCKET in line
        if dag_id != "none":
            assert "part-0" not in line
        else:
            assert last_path in line
