"""A DAG without a policy that makes the provider send as many fields as it can."""

from datetime import timedelta

from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import AirflowSkipException, BaseHook
from airflow.providers.common.sql.operators import sql
from airflow.providers.openlineage import api
from airflow.providers.standard.sensors.python import PythonSensor
from openlineage.client.event_v2 import Dataset
from pendulum import datetime

from tests.dags.markers import OnEitherDatabase, Query
from tests.support.compat import AIRFLOW, DAG, Asset, BashOperator, Label, TaskGroup, bash, task, task_group

RATES = Asset("file:///in/rates", extra={"currency": "EUR"})
REPORT = Asset("file:///out/report", extra={"pages": 2})
ALIASES = []
if AIRFLOW >= (3, 0):  # on Airflow 2, the provider sends nothing about an alias
    from airflow.sdk import AssetAlias

    ALIASES.append(AssetAlias("latest"))
CHECKS = {
    sql.SQLCheckOperator: {"sql": "SELECT 1"},
    sql.SQLValueCheckOperator: {"sql": "SELECT 1", "pass_value": 1, "tolerance": 0.1},
    sql.SQLThresholdCheckOperator: {"sql": "SELECT 1", "min_threshold": 0, "max_threshold": 2},
    sql.SQLColumnCheckOperator: {"table": "pay", "column_mapping": {"id": {"min": {"geq_to": 5}}}},
    sql.SQLTableCheckOperator: {"table": "pay", "checks": {"rows": {"check_statement": "COUNT(*) > 0"}}},
}
STATEMENTS = [
    "CREATE TABLE staff (id integer)",
    "CREATE TABLE pay (id integer)",
    "INSERT INTO staff VALUES (1)",
    "INSERT INTO pay (id) SELECT id FROM staff",
]


def report(outlet_events):
    """Reports datasets and queries in each way that a function can."""
    outlet_events[REPORT].extra = {"rows": 3}
    for alias in ALIASES:
        outlet_events[alias].add(Asset("file:///out/latest"), extra={"rows": 4})
    get_hook_lineage_collector().add_input_asset(None, uri="file:///in/by_hook")
    BaseHook.get_hook("warehouse").run("SELECT id FROM staff")
    api.emit_dataset_lineage(inputs=[Dataset("db", "by_api")])
    api.emit_query_lineage(query_id="q1", query_source_namespace="sqlite://db", query_text="SELECT 1")


def skip():
    raise AirflowSkipException


def is_done():
    """Ends the loop."""
    return True


def build():
    defaults = {"owner": "hr", "email": "hr@example.org", "email_on_failure": False}
    with DAG(
        "broad",
        schedule="@daily",
        start_date=datetime(2026, 1, 1),
        description="Does a little of everything",
        doc_md="# Broad",
        tags=["hr"],
        owner_links={"hr": "https://example.org/hr"},
        params={"day": 1},
        default_args=defaults,
    ) as dag:
        load = Query(task_id="load", conn_id="warehouse", sql=STATEMENTS)
        with TaskGroup("checks", tooltip="Checks the load") as checks:
            for cls, arguments in CHECKS.items():
                described = type(cls.__name__, (OnEitherDatabase, cls), {})
                described(task_id=cls.__name__, conn_id="warehouse", **arguments)
        load >> Label("loaded") >> checks
        load >> task(report, inlets=[RATES], outlets=[REPORT, *ALIASES])()
        Query(task_id="unparsed", conn_id="warehouse", sql="SELEKT oops")
        task(skip)()
        PythonSensor(task_id="sensor", python_callable=is_done)
        shell = bash(
            "shell",
            inlets=[RATES],
            outlets=[REPORT],
            doc_md="Runs a command",
            task_display_name="Shell",
            execution_timeout=timedelta(minutes=5),
            max_retry_delay=timedelta(minutes=5),
            max_active_tis_per_dag=2,
            executor_config={"size": "small"},
        )
        shell >> bash("tidy").as_teardown(setups=bash("prepare"))
        BashOperator.partial(task_id="mapped", map_index_template="first").expand(bash_command=["false"])
        if AIRFLOW >= (3, 4):
            task_group(group_id="loop")(lambda: bash("step")).loop(max_iterations=1, until=is_done)
    return dag
