"""A realistic DAG with a distinct marker in each kind of content, and in each place that can hold it."""

from typing import NamedTuple

import attrs
from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import BaseHook
from airflow.providers.common.sql.operators.sql import SQLCheckOperator, SQLExecuteQueryOperator
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.openlineage.sqlparser import DatabaseInfo
from airflow.providers.sqlite.hooks.sqlite import SqliteHook
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import Dataset

from tests.support.compat import (
    DAG,
    Asset,
    BaseOperator,
    BashOperator,
    Label,
    PythonOperator,
    TaskGroup,
    bash,
)


class Marker(NamedTuple):
    #: It leaves unless one of these is withheld: kinds, or what the other policies below name.
    reasons: str
    #: What a run needs in order to send it at all: `full` task info, a `scheduler`, or a newer Airflow.
    needs: str = ""


#: Each marker is `mk_<name>_x`.
MARKERS = {
    "command": Marker("source conf"),  # a mapped task expands over it
    "function": Marker("source"),
    "statement": Marker("sql"),
    "rejected": Marker("sql"),
    "hook_query": Marker("sql"),
    "parameter": Marker("sql values"),
    "sql_argument": Marker("sql values", "full"),
    "sql_in_source": Marker("sql source dataset"),
    "column_sql": Marker("sql conf"),
    "exception": Marker("errors conf"),
    "row": Marker("errors conf"),
    "conf": Marker("conf"),
    "conf_key": Marker("conf"),
    "executor": Marker("values path"),
    "map_index": Marker("values conf"),
    "argument": Marker("values hidden", "full"),
    "environment": Marker("values", "full"),
    "asset_extra": Marker("values"),
    "event_extra": Marker("values conf", "3.1"),  # on 3.0 the provider gets a new, empty context
    "signature": Marker("values"),
    "partition": Marker("values conf"),
    "owner": Marker("people"),
    "owner_link": Marker("people links"),
    "email": Marker("people values", "full"),
    "steward": Marker("people conf"),
    "description": Marker("docs"),
    "task_doc": Marker("docs"),
    "tooltip": Marker("docs"),
    "column_doc": Marker("docs conf"),
    "label": Marker("docs", "scheduler"),
    "note": Marker("docs conf", "scheduler 3.2"),
    "tag": Marker("tags"),
    "dataset_tag": Marker("tags conf"),
    "repository": Marker("links"),
    "run_id": Marker("links conf", "scheduler"),
    "vendor": Marker("unknown facet conf"),
    "new_field": Marker("unknown conf"),
    "table": Marker("dataset"),
    "alias": Marker("dataset"),
    "file": Marker("dataset"),
    "hook_file": Marker("dataset"),
    "hidden_task": Marker("hidden"),
    "hidden_group": Marker("hidden"),
}
KINDS = ["source", "sql", "errors", "conf", "values", "people", "docs", "tags", "links", "unknown"]
EXECUTOR_CONFIG = "run.facets.airflow.task.executor_config"


class Case(NamedTuple):
    policy: dict
    withholds: list


CASES = {
    "twin": Case({}, []),
    "no_source": Case({"include_source_code": False}, ["source"]),
    "no_sql": Case({"include_sql": False}, ["sql"]),
    "no_errors": Case({"include_error_details": False}, ["errors"]),
    "no_conf": Case({"include_run_conf": False}, ["conf"]),
    "hiding": Case({"hide_silenced_tasks": True}, ["hidden"]),
    "no_dataset": Case({"exclude_datasets": [".*mk_(table|alias|file|hook_file)_x"]}, ["dataset"]),
    "no_facet": Case({"exclude_facets": ["acme_audit"]}, ["facet"]),
    "no_path": Case({"exclude_fields": [EXECUTOR_CONFIG]}, ["path"]),
    **{f"no_{kind}": Case({"exclude_fields": [kind]}, [kind]) for kind in KINDS[4:]},
    "allow_list": Case({"include_only": ["lineage"]}, KINDS),
    "no_literals": Case({"mask": ["sql_literals"]}, ["sql"]),
    "pattern": Case({"mask_patterns": [r"mk_(?!table|alias|file|hook_file|hidden)\w+?_x"]}, KINDS),
}
_SIX = [CASES[name] for name in ("no_source", "no_sql", "no_errors", "no_conf", "hiding", "no_dataset")]
#: For where there is no time to run each case alone.
FEW_CASES = {
    "twin": CASES["twin"],
    "allow_list": CASES["allow_list"],
    "six_controls": Case(
        {control: value for case in _SIX for control, value in case.policy.items()},
        [reason for case in _SIX for reason in case.withholds],
    ),
}
RUN_CONF = {"customer": {"name": "O'Brien mk_conf_x"}, "rates": {"mk_conf_key_x": 3}}


@attrs.define
class AuditFacet(facets.RunFacet):
    ticket: str


@attrs.define
class NewerStorageFacet(facets.storage_dataset.StorageDatasetFacet):
    encryptionKey: str = ""


class Publish(BaseOperator):
    """Reports what the operators of other providers do."""

    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        columns, subset = facets.column_lineage_dataset, facets.base_subset_dataset
        step = columns.Transformation("DIRECT", "TRANSFORMATION", "concat(id, 'mk_column_sql_x')")
        origins = [columns.InputField("db", name, "id", [step]) for name in ("mk_table_x", "orders")]
        column = facets.schema_dataset.SchemaDatasetFacetFields("id", "integer", "mk_column_doc_x")
        alias = facets.symlinks_dataset.Identifier("hive", "mk_alias_x", "TABLE")
        described = {
            "columnLineage": columns.ColumnLineageDatasetFacet({"id": columns.Fields(origins)}),
            "schema": facets.schema_dataset.SchemaDatasetFacet([column]),
            "storage": NewerStorageFacet("iceberg", encryptionKey="mk_new_field_x"),
            "ownership": facets.ownership_dataset.OwnershipDatasetFacet(
                [facets.ownership_dataset.Owner("mk_steward_x")]
            ),
            "tags": facets.tags_dataset.TagsDatasetFacet(
                [facets.tags_dataset.TagsDatasetFacetFields("tier", "mk_dataset_tag_x")]
            ),
        }
        stored = Dataset(
            "lake", "t_0931", facets={"symlinks": facets.symlinks_dataset.SymlinksDatasetFacet([alias])}
        )
        partitions = [subset.Partition({"country": "mk_partition_x"})]
        read = {
            "subset": subset.InputSubsetInputDatasetFacet(
                subset.PartitionSubsetCondition(partitions, "partition")
            )
        }
        location = facets.source_code_location_job.SourceCodeLocationJobFacet(
            "git", "https://git.example/mk_repository_x"
        )
        return OperatorLineage(
            inputs=[Dataset("db", "mk_table_x"), Dataset("db", "orders", facets=read), stored],
            outputs=[Dataset("db", "report", facets=described)],
            run_facets={"acme_audit": AuditFacet("mk_vendor_x")},
            job_facets={"sourceCodeLocation": location},
        )


class DescribedSqliteHook(SqliteHook):
    """Airflow's SQLite hook does not describe its database, so the provider would parse no SQL."""

    def get_openlineage_database_info(self, connection):
        return DatabaseInfo(scheme="sqlite", authority="warehouse")


class OnEitherDatabase:
    def get_db_hook(self):
        hook = super().get_db_hook()
        return DescribedSqliteHook(self.conn_id) if isinstance(hook, SqliteHook) else hook


class Query(OnEitherDatabase, SQLExecuteQueryOperator):
    pass


class Check(OnEitherDatabase, SQLCheckOperator):
    pass


def look_up(query):
    BaseHook.get_hook("warehouse").run("SELECT 'mk_hook_query_x' AS password")
    get_hook_lineage_collector().add_input_asset(None, uri="file:///in/mk_hook_file_x")
    return "SELECT name FROM staff WHERE pin = 'mk_sql_in_source_x'"


REPORT = Asset("file:///data/report", extra={"vault": "mk_asset_extra_x"})
# Outside the function, as its source is sent.
FAULT, EVENT_EXTRA = "mk_exception_x", "mk_event_extra_x"


def export(key, region, params, outlet_events):
    outlet_events[REPORT].extra = {"rows_of": EVENT_EXTRA}
    raise ValueError(f"bad row {FAULT} of {params['customer']['name']}" if "mk_function_x" else "")


def build(dag_id, policy=None, full=False):
    defaults = {
        "lineage_policy": {**(policy or {}), "include_full_task_info": full},
        "owner": "mk_owner_x",
    }
    with DAG(
        dag_id,
        schedule=None,
        default_args=defaults,
        description="Pays the staff, mk_description_x",
        tags=["mk_tag_x"],
        owner_links={"mk_owner_x": "https://people.example/mk_owner_link_x"},
    ) as dag:
        with TaskGroup("mk_hidden_group_x"):
            decrypt = bash(
                "mk_hidden_task_x", bash_command="echo mk_map_index_x", lineage_policy={"emit": False}
            )

        with TaskGroup("send", tooltip="mk_tooltip_x"):
            shell = BashOperator.partial(
                task_id="shell",
                map_index_template="{{ task.env.KEY }}",
                env={"REGION": "mk_environment_x", "KEY": decrypt.output},
                email="mk_email_x@example.org",
                doc_md="Sends the payslips, mk_task_doc_x",
            ).expand(bash_command=["echo mk_command_x {{ dag_run.conf.customer.name | tojson }}"])
            publish = Publish(task_id="publish", executor_config={"login": "mk_executor_x"})

        hooked = PythonOperator(
            task_id="look_up",
            python_callable=look_up,
            op_kwargs={"query": "SELECT 1 WHERE password = 'mk_sql_argument_x'"},
        )
        failing = PythonOperator(
            task_id="export",
            python_callable=export,
            op_args=[decrypt.task_id, "mk_argument_x"],
            inlets=[Asset("https://files.example/rates.csv?sig=mk_signature_x")],
            outlets=[Asset("file:///data/mk_file_x"), REPORT],
        )
        load = Query(
            task_id="load",
            conn_id="warehouse",
            sql=[
                f"DROP TABLE IF EXISTS {dag_id}_a",
                f"CREATE TABLE {dag_id}_a (id integer, secret text)",
                f"CREATE TABLE IF NOT EXISTS {dag_id}_b (id integer)",
                f"INSERT INTO {dag_id}_b (id) SELECT id FROM {dag_id}_a WHERE secret = 'mk_statement_x'",
            ],
        )
        bad_sql = Query(
            task_id="bad_sql",
            conn_id="warehouse",
            sql="SELEKT 'mk_rejected_x' oops",
            parameters={"name": "mk_parameter_x"},
        )
        check = Check(task_id="check", conn_id="warehouse", sql="SELECT 'mk_r' || 'ow_x', 0")
        decrypt >> [hooked, failing, load, bad_sql, check]
        decrypt >> shell
        hooked >> Label("mk_label_x") >> publish
    return dag
