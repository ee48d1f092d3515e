"""Masks, renames and the size limit on real runs. Each task has a twin that differs only in its policy."""

import json

import pytest
from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import BaseHook
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import Dataset
from openlineage.client.facet_v2 import column_lineage_dataset as columns

from tests.dags.markers import Query
from tests.support import catalog
from tests.support.compat import DAG, Asset, BaseOperator, BashOperator, PythonOperator
from tests.support.scanning import forbidden
from tests.support.twins import assert_withheld, last, twins

FULL = {"include_full_task_info": True}
NO_LITERALS = {"mask": ["sql_literals"]}
ONE_HOST = {
    "rename_datasets": {r"postgres://(?:10\.0\.0\.7|db|db\.corp):5432/(.*)": r"postgres://hr:5432/\1"}
}
BY_TABLE = {
    "rename_datasets": {
        "file//lake/clicks/dt=.*": "file//lake/clicks",
        r"file//in/(\w+)_\d{8}\.csv": r"file//in/\1",
    }
}
NEUTRAL = {"rename_datasets": {"(.*)tmp_layoffs": r"\1tmp_1"}}
LIMIT = 300_000
# Outside the functions, as their source is sent.
BAD_ROW = "no account for zoe.park@example.org (E-20417, card 4111 1111 1111 1111) in order 2026-0301-0042"


def reject():
    raise LookupError(BAD_ROW)


def read_partitions():
    for number in range(150):
        uri = f"file:///lake/clicks/dt=2026-03-0{number % 3 + 1}/part-{number}.parquet"
        get_hook_lineage_collector().add_input_asset(None, uri=uri)
    get_hook_lineage_collector().add_input_asset(None, uri="file:///in/orders_20260301.csv")


class CopyBetweenHosts(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_start(self):
        inputs = [Dataset(f"postgres://{host}:5432", "hr.public.staff") for host in ("10.0.0.7", "db")]
        origins = columns.Fields([columns.InputField(each.namespace, each.name, "id") for each in inputs])
        lineage = {"columnLineage": columns.ColumnLineageDatasetFacet({"id": origins})}
        return OperatorLineage(inputs, [Dataset("postgres://db.corp:5432", "hr.public.pay", facets=lineage)])


def build():
    command = "true --password hunter2 --url https://etl:s3cr3t@api.example/v1 --day 2026-03-01"
    environment = {"API_TOKEN": "tk-90210", "REGION": "eu-west-1"}
    long_sql = f"INSERT INTO pay SELECT id FROM staff WHERE note = '{'x' * 360_000}'"
    with DAG("shaped", schedule=None) as dag:
        twins("secrets", BashOperator, {"mask": ["secrets"]}, FULL, bash_command=command, env=environment)
        twins("emails", PythonOperator, {"mask": ["emails"]}, python_callable=reject)
        PythonOperator(task_id="cards", python_callable=reject, lineage_policy={"mask": ["cards"]})
        PythonOperator(task_id="own", python_callable=reject, lineage_policy={"mask_patterns": [r"E-\d{5}"]})
        twins("hosts", CopyBetweenHosts, ONE_HOST)
        twins("partitions", PythonOperator, BY_TABLE, python_callable=read_partitions)
        outlets = [Asset("file:///lake/clicks/dt=2026-03-01")]
        twins("outlet", BashOperator, BY_TABLE, bash_command="true", outlets=outlets)
        tables = ["CREATE TABLE staff (id int, note text)", "CREATE TABLE pay (id int)"]
        Query(task_id="prepare", conn_id="warehouse", sql=tables) >> [
            *twins("long", Query, {"max_event_bytes": LIMIT}, conn_id="warehouse", sql=long_sql),
            *twins("literals", Query, NO_LITERALS, FULL, conn_id="warehouse", sql="SELECT 'x-7731', 7731"),
        ]
        twins("short", BashOperator, {"max_event_bytes": LIMIT}, bash_command="echo fits")
    return dag


@pytest.fixture(scope="module")
def events(lineage_events, tmp_path_factory):
    connection = {"conn_type": "sqlite", "host": str(tmp_path_factory.mktemp("shaped") / "warehouse.db")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
        return lineage_events(build(), expect_failure=True)


def names(datasets):
    return [f"{dataset['namespace']}/{dataset['name']}" for dataset in datasets]


@pytest.mark.every_version
def test_secrets_leave_a_command_and_its_environment_and_the_rest_stays(events):
    assert_withheld(events, "secrets", "hunter2", "s3cr3t")
    events.for_task("secrets").assert_absent("tk-90210")
    assert last(events, "secrets", "job", "sourceCode")["sourceCode"] == (
        "true --password [redacted] --url https://etl:[redacted]@api.example/v1 --day 2026-03-01"
    )
    assert last(events, "secrets", "run", "airflow")["task"]["env"]["REGION"] == "eu-west-1"


@pytest.mark.every_version
@pytest.mark.parametrize(
    ("task_id", "value"),
    [("emails", "zoe.park@example.org"), ("cards", "4111 1111 1111 1111"), ("own", "E-20417")],
)
def test_an_error_loses_what_its_mask_finds_and_no_more(events, task_id, value):
    assert_withheld(events, task_id, value, twin="emails_twin")
    error = last(events, task_id, "run", "errorMessage")
    assert error["message"] == BAD_ROW.replace(value, "[redacted]")
    assert "raise LookupError(BAD_ROW)" in error["stackTrace"]


@pytest.mark.every_version
def test_a_statement_stays_without_its_literals(events):
    assert_withheld(events, "literals", "x-7731")
    assert last(events, "literals", "job", "sql")["query"] == "SELECT ?, ?"
    assert last(events, "literals", "run", "airflow")["task"]["sql"] == "SELECT ?, ?"


@pytest.mark.every_version
def test_three_names_of_one_database_become_one_namespace(events):
    assert_withheld(events, "hosts", "10.0.0.7", "//db:", "db.corp")
    for event in events.for_task("hosts"):
        (origins,) = event["outputs"][0]["facets"]["columnLineage"]["fields"].values()
        assert (
            names(event["inputs"]) == names(origins["inputFields"]) == ["postgres://hr:5432/hr.public.staff"]
        )
        assert names(event["outputs"]) == ["postgres://hr:5432/hr.public.pay"]


@pytest.mark.every_version
def test_partitions_and_dated_files_become_one_dataset_for_each_table(events):
    assert len(events.for_task("partitions_twin")[-1]["inputs"]) >= 100
    assert names(events.for_task("partitions")[-1]["inputs"]) == ["file//lake/clicks", "file//in/orders"]
    assert_withheld(events, "outlet", "dt=2026")
    assert names(events.for_task("outlet")[-1]["outputs"]) == ["file//lake/clicks"]


@pytest.mark.every_version
def test_an_event_with_360_kb_of_sql_fits_with_its_datasets_and_a_small_one_is_untouched(events):
    for sent, twin in zip(events.for_task("long"), events.for_task("long_twin"), strict=True):
        assert len(json.dumps(sent)) <= LIMIT < len(json.dumps(twin))
        assert (sent["inputs"], sent["outputs"]) == (twin["inputs"], twin["outputs"])
        assert sent["inputs"] and sent["outputs"]
        assert sent["run"]["facets"].keys() == twin["run"]["facets"].keys()
    for holder in ("run", "job"):
        sent, twin = (events.for_task(task_id)[-1][holder]["facets"] for task_id in ("short", "short_twin"))
        assert sent.keys() == twin.keys()
    assert last(events, "short", "job", "sourceCode")["sourceCode"] == "echo fits"


@pytest.mark.once
def test_scan_finds_nothing_forbidden_in_what_was_sent_and_does_in_the_twins(events, tmp_path, capfd):
    code = "from tests.events.test_shaping import build; dag = build()"
    assert forbidden(events, tmp_path / "own", capfd, code) == set()
    as_if_sent = json.loads(
        json.dumps([e for e in events if "_twin" in e["job"]["name"]]).replace("_twin", "")
    )
    found = forbidden(as_if_sent, tmp_path / "twins", capfd, code)
    jobs = {job.split(".")[1] for job, _ in found}
    assert jobs == {"secrets", "emails", "hosts", "partitions", "outlet", "long", "literals"}


SCRIPT = r"""
-- written for x-7731
DROP ROLE IF EXISTS clerk;
CREATE USER clerk WITH PASSWORD 'x-7731';
CREATE TABLE IF NOT EXISTS notes ("Text" text, n int);
INSERT INTO notes VALUES ($$it's x-7731$$, 7731), ($a$ $$ x-7731 $a$, -7731);
INSERT INTO notes VALUES ('it''s x-7731', 1), (E'it\'s x-7731', 2), ('x-7731\', 3) /* x-7731 */
"""
MASKED_SCRIPT = """
DROP ROLE IF EXISTS clerk;
CREATE USER clerk WITH PASSWORD ?;
CREATE TABLE IF NOT EXISTS notes ("Text" text, n int);
INSERT INTO notes VALUES (?, ?), (?, -?);
INSERT INTO notes VALUES (?, ?), (?, ?), (?, ?)
"""


def through_a_hook():
    BaseHook.get_hook("warehouse").run('SELECT 1 AS "Total" WHERE ' + "'x-" + str(7731) + "\\' > ''")


@pytest.fixture(scope="module")
def on_postgresql(lineage_events, postgres):
    def query(task_id, sql, policy):
        return SQLExecuteQueryOperator(task_id=task_id, conn_id="warehouse", sql=sql, lineage_policy=policy)

    fill = "CREATE TABLE IF NOT EXISTS tmp_layoffs AS SELECT n FROM notes"
    drain = "INSERT INTO notes (n) SELECT n FROM tmp_layoffs"
    with DAG("sql", schedule=None) as dag:
        twins("hook", PythonOperator, NO_LITERALS, python_callable=through_a_hook)
        previous = query("script", SCRIPT, NO_LITERALS) >> query("script_twin", SCRIPT, {})
        for name, policy in [("renamed", NEUTRAL), ("excluded", {"exclude_datasets": [".*tmp_layoffs"]})]:
            policy = {**policy, "include_sql": False}
            previous = (
                previous >> query(f"{name}_fill", fill, policy) >> query(f"{name}_drain", drain, policy)
            )
        previous >> query("drain_twin", drain, {})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_WAREHOUSE", f"postgres://{postgres}")
        return lineage_events(dag)


@pytest.mark.services
def test_every_statement_of_a_script_stays_and_no_literal_or_comment_does(on_postgresql):
    assert_withheld(on_postgresql, "script", "x-7731")
    for event in on_postgresql.for_task("script"):
        assert event["job"]["facets"]["sql"]["query"].split() == MASKED_SCRIPT.split()


@pytest.mark.services
def test_a_hooks_query_is_read_in_the_dialect_of_that_hook(on_postgresql):
    assert_withheld(on_postgresql, "hook", "x-7731")
    of_queries = [event for event in on_postgresql.for_task("hook") if "query." in event["job"]["name"]]
    assert {event["job"]["facets"]["sql"]["query"] for event in of_queries} == {
        'SELECT ? AS "Total" WHERE ? > ?'
    }


@pytest.mark.services
def test_a_renamed_table_still_joins_two_tasks_and_an_excluded_one_does_not(on_postgresql):
    def between(name):
        fill, drain = (on_postgresql.for_task(f"{name}_{step}")[-1] for step in ("fill", "drain"))
        assert_withheld(on_postgresql, f"{name}_fill", "layoffs", twin="drain_twin")
        assert_withheld(on_postgresql, f"{name}_drain", "layoffs", twin="drain_twin")
        return {dataset["name"] for dataset in fill["outputs"]} & {each["name"] for each in drain["inputs"]}

    assert between("renamed") == {"postgres.public.tmp_1"}
    assert between("excluded") == set()


@pytest.mark.services
def test_a_real_catalog_parses_every_event(events, on_postgresql):
    sent = [*events, *on_postgresql]
    assert catalog.refusals(sent) == [None] * len(sent)
