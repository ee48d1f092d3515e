"""The rules, DAGs and events that are measured. Both sides build the same ones."""

import importlib.util
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

#: Whether this is the environment with ol-authoring. Airflow knows it only by its distribution.
OURS = any(Path(importlib.util.find_spec("pluggy").origin).parents[1].glob("ol_authoring-*"))
BASH = "airflow.providers.standard.operators.bash.BashOperator"


def rules(count: int, regexes: int) -> list[dict[str, Any]]:
    """Rules by DAG, task and operator. Two of them match every task of a DAG named `big_*`."""
    made: list[dict[str, Any]] = [
        {"scope": {"dag_id": "big_.*"}, "match_mode": "regex", "controls": {"include_source_code": False}},
        {"scope": {"operator": BASH}, "controls": {"hook_lineage": False}},
    ]
    for n in range(regexes - 1):
        scope = [
            {"dag_id": f"team_{n}_.*"},
            {"dag_id": rf"(?:eu|us)_\w+_region{n}"},
            {"dag_id": f"sales_{n}_.*", "task_id": "tmp_.*"},
            {"operator": rf"acme\.team{n}\..*"},
        ][n % 4]
        made.append({"scope": scope, "match_mode": "regex", "controls": {"emit": False}})
    for n in range(count - len(made)):
        scope = [
            {"dag_id": f"dag_{n}"},
            {"dag_id": f"dag_{n}", "task_id": "load"},
            {"operator": f"acme.Op{n}"},
        ]
        made.append({"scope": scope[n % 3], "controls": {"emit": False}, "locked": n % 2 == 0})
    return made


def rules_with_new_keys(count: int, regexes: int) -> list[dict[str, Any]]:
    """The same, but every other rule is by tag, owner, group or subclass. So is one of the two that match."""
    made = rules(count, regexes)
    made[1] = {**made[1], "subclasses": True}
    for n in range(3, count, 2):
        end = ".*" if "match_mode" in made[n] else ""
        scope = [
            {"tag": f"tag_{n}_{end}"},
            {"owner": f"owner_{n}_{end}"},
            {"group": f"group_{n}_{end}"},
            {"operator": f"acme_{n}_{end}"},
            {"tag": f"tag_{n}_{end}", "owner": f"owner_{n}_{end}"},
        ][n // 2 % 5]
        made[n] = {**made[n], "scope": scope, "subclasses": "operator" in scope, "locked": "floor"}
    return made


def team_dag(tasks: int) -> Any:
    """A DAG with three tags, whose tasks have two owners and stand in groups of twenty, two deep."""
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG, TaskGroup

    with DAG("big", schedule=None, tags=["pii", "eu", "daily"]) as made, TaskGroup("etl"):
        for start in range(0, tasks, 20):
            with TaskGroup(f"part_{start}"):
                for n in range(start, min(start + 20, tasks)):
                    BashOperator(task_id=f"task_{n:05}", bash_command="true", owner=f"data, team_{n % 7}")
    return made


def dag(tasks: int, policy: str = "none") -> Any:
    """A chain of tasks with no policy, one on the DAG, or one on each task."""
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.sdk import DAG

    controls: dict[str, Any] = {"include_source_code": False}
    on_dag = {"lineage_policy": controls} if policy == "dag" else {}
    on_task: dict[str, Any] = {"lineage_policy": controls} if policy == "each" else {}
    with DAG("big", schedule=None, default_args=on_dag) as made:
        before = None
        for n in range(tasks):
            task = BashOperator(task_id=f"task_{n:05}", bash_command="true", **on_task)
            before = before >> task if before and n % 20 else task
    return made


DAG_FILE = """
from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG

default_args = {{"lineage_policy": {{"include_run_conf": False}}}}
with DAG("big_{number}", schedule=None, default_args=default_args) as dag:
    for n in range(20):
        BashOperator(task_id=f"task_{{n}}", bash_command="true")
"""

SMALL_DAG_FILE = DAG_FILE.replace("range(20)", "range(3)").format(number=0)

SEVEN_CONTROLS: dict[str, Any] = {
    "include_source_code": False,
    "include_sql": False,
    "include_error_details": False,
    "include_run_conf": False,
    "hide_silenced_tasks": True,
    "exclude_datasets": [r".*\.tmp_\w+", "s3://scratch/.*"],
    "exclude_facets": ["ownership"],
}
SQL = "INSERT INTO sales.daily SELECT day, sum(total) FROM sales.orders WHERE name = 'Acme Corp' GROUP BY 1"
TABLES = ("sales.orders", "sales.customers", "sales.rates", "sales.regions", "sales.tmp_stage")
BUCKET = "s3://acme-lake/landing"


#: What can grow in an event or a policy, with the smaller size of each.
SIZES = {
    "datasets": 30,
    "columns": 100,
    "facets": 100,
    "attributes": 100,
    "conf": 90,
    "text": 200,
    "lists": 100,
}


def paths(count: int) -> list[str]:
    return [f"{BUCKET}/day={n % 28 + 1:02}/part-{n:06}.parquet" for n in range(count)]


def take_events() -> list[str]:
    """The lines that the file transport has written since the last call."""
    file = Path(os.environ["AIRFLOW_HOME"], "events")
    file.touch()
    lines = file.read_text().splitlines()
    file.unlink()
    return lines


def lineage(names: Sequence[str] = TABLES, output_columns: int = 12) -> Any:
    """What an extractor finds for a query: inputs of twelve columns each, and an output."""
    from airflow.providers.openlineage.extractors import OperatorLineage
    from openlineage.client.event_v2 import Dataset
    from openlineage.client.facet_v2 import column_lineage_dataset as columns
    from openlineage.client.facet_v2 import schema_dataset as schemas
    from openlineage.client.facet_v2 import sql_job

    def table(name: str, width: int = 12, **facets: Any) -> Any:
        fields = [schemas.SchemaDatasetFacetFields(f"column_{n}", "text") for n in range(width)]
        return Dataset(
            "postgres://db:5432", name, facets={"schema": schemas.SchemaDatasetFacet(fields), **facets}
        )

    origins = {
        f"column_{n}": columns.Fields(
            [columns.InputField("postgres://db:5432", names[n % len(names)], f"column_{n % 12}")]
        )
        for n in range(output_columns)
    }
    output = table("sales.daily", output_columns, columnLineage=columns.ColumnLineageDatasetFacet(origins))
    return OperatorLineage([*map(table, names)], [output], job_facets={"sql": sql_job.SQLJobFacet(SQL)})
