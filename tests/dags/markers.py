"""Builds a DAG with a distinct marker planted in each kind of data that a control keeps in."""

from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import BaseHook
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.openlineage.sqlparser import DatabaseInfo
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import column_lineage_dataset as columns
from openlineage.client.facet_v2 import symlinks_dataset as symlinks

from tests.support.compat import DAG, Asset, BaseOperator, BashOperator, PythonOperator, TaskGroup, bash

SOURCE, SQL, CONF, ERROR, DATASET, TASK = (
    f"{kind}_m4rker" for kind in ("source", "sql", "conf", "error", "dataset", "task")
)
#: For each marker, the control that keeps it in.
CONTROLS = {
    SOURCE: {"include_source_code": False},
    SQL: {"include_sql": False},
    CONF: {"include_run_conf": False},
    ERROR: {"include_error_details": False},
    DATASET: {"exclude_datasets": [f".*{DATASET}.*"]},
    TASK: {"hide_silenced_tasks": True},
}
#: Any two markers differ in some of these sets, both ways, so four runs show that each control acts alone.
SETS = [{SOURCE, SQL, CONF}, {SOURCE, ERROR, DATASET}, {SQL, ERROR, TASK}, {CONF, DATASET, TASK}]
RUN_CONF = {"customer": {"name": f"O'Brien {CONF}"}}


class Copy(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        fields = [columns.InputField("db", name, "id") for name in (DATASET, "public_input")]
        facets = {
            "columnLineage": columns.ColumnLineageDatasetFacet({"id": columns.Fields(fields)}),
            "symlinks": symlinks.SymlinksDatasetFacet(
                [symlinks.Identifier("hive", f"{DATASET}_alias", "TABLE")]
            ),
        }
        inputs = [Dataset("db", DATASET), Dataset("db", "public_input")]
        return OperatorLineage(inputs=inputs, outputs=[Dataset("db", "public_output", facets=facets)])


class DescribedSqliteHook(SqliteHook):
    """Airflow's SQLite hook does not describe its database, so the provider would parse no SQL."""

    def get_openlineage_database_info(self, connection):
        return DatabaseInfo(scheme="sqlite", authority="warehouse")


class Query(SQLExecuteQueryOperator):
    def get_db_hook(self):
        hook = super().get_db_hook()
        return DescribedSqliteHook(self.conn_id) if isinstance(hook, SqliteHook) else hook


def fail(upstream, text, params=None):
    BaseHook.get_hook("warehouse").run("SELECT 'sql_m4rker' AS password")
    get_hook_lineage_collector().add_input_asset(None, uri=f"file:///in/{DATASET}")
    raise ValueError(f"bad row {ERROR} of {params['customer']['name']}" if "source_m4rker" else "")


def build(dag_id, gone=(), full=False):
    policy = {name: value for marker in gone for name, value in CONTROLS[marker].items()}
    policy["include_full_task_info"] = full
    with DAG(dag_id, schedule=None, default_args={"lineage_policy": policy}) as dag:
        with TaskGroup(f"{TASK}_group"):
            silenced = bash(TASK, lineage_policy={"emit": False})

        with TaskGroup("visible"):
            command = f"echo {SOURCE} " + "{{ dag_run.conf.customer.name | tojson }}"
            mapped = BashOperator.partial(task_id="shell").expand(bash_command=[command])

        failing = PythonOperator(
            task_id="fail",
            python_callable=fail,
            op_args=[silenced.output],
            op_kwargs={"text": f"SELECT 1 WHERE password = '{SQL}'"},
            outlets=[Asset(f"file:///data/{DATASET}"), Asset("file:///data/public")],
        )
        sql = Query(
            task_id="sql",
            conn_id="warehouse",
            sql=[
                f"DROP TABLE IF EXISTS {dag_id}_a",
                f"CREATE TABLE {dag_id}_a (id integer, secret text)",
                f"CREATE TABLE IF NOT EXISTS {dag_id}_b (id integer)",
                f"INSERT INTO {dag_id}_b (id) SELECT id FROM {dag_id}_a WHERE secret = '{SQL}'",
            ],
        )
        bad_sql = Query(task_id="bad_sql", conn_id="warehouse", sql=f"SELEKT '{SQL}' oops")
        silenced >> [failing, sql, bad_sql, Copy(task_id="copy")]
        silenced >> mapped
    return dag
