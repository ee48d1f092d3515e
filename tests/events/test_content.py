"""Content that hides in other text, on real runs. Each task has a twin that differs only in its policy."""

import json
import subprocess

import attrs
import pytest
from airflow.providers.common.compat.lineage.entities import File
from airflow.providers.common.compat.lineage.hook import get_hook_lineage_collector
from airflow.providers.common.compat.sdk import BaseHook
from airflow.providers.common.sql.operators import sql
from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import Dataset

from tests.dags.markers import Check, OnEitherDatabase
from tests.support.compat import AIRFLOW, DAG, Asset, BaseOperator, BashOperator, PythonOperator, task
from tests.support.twins import assert_withheld, last, twins

pytestmark = pytest.mark.every_version

NO_SQL, NO_ERRORS, NO_CONF = (
    {name: False} for name in ("include_sql", "include_error_details", "include_run_conf")
)
NO_SALARIES = {"exclude_datasets": [r".*/db\.public\.salaries"]}
ALLOW_LIST, SECRETS = {"include_only": ["lineage"]}, {"mask": ["secrets"]}
FULL = {"include_full_task_info": True}
CONF = {"emp": "58317", "pin": 907311, "who": "Zoe Park", "env": "prod", "level": "error", "by": "location"}


def cast():
    return "SELECT id::text FROM t WHERE n = 'x-7731'"


def alias():
    return "SELECT t.a b FROM t WHERE n = 'x-7731'"


def comment():
    return "SELECT /* all */ 'x-7731'"


def setting():
    return "SET app.key = 'x-7731'"


def disk_full():
    raise OSError("Could not create the index file: disk is full")


def rejected():
    BaseHook.get_hook("warehouse").run("INSERT INTO t VALUES (1) " + "'x-" + str(7731) + "'")


def locked(table):
    raise RuntimeError(f'relation "{table}" is locked')


def run_command():
    subprocess.run(["sh", "-c", "exit 2 # x-" + str(7731)], check=True)


def query(params):
    BaseHook.get_hook("warehouse").run(f"SELECT '{params['who'][::-1]}'")


def write_file():
    get_hook_lineage_collector().add_output_asset(None, uri="file:///out/" + "lay" + "offs.csv")


class ChangesItself(BaseOperator):
    def execute(self, context):
        who = context["params"]["who"][::-1]
        self.outlets.append(Asset("s3://lake/found", extra={"for": who}))
        self.owner = self.doc_md = self.executor_config["for"] = who
        self.keys = [who]  # the provider's dict of attributes then has no method of that name


class Unlisted(BaseOperator):
    """Only extraction tells that it reads `payslips` and has SQL."""

    def execute(self, context):
        raise ValueError("no row for x-7731 in payslips")

    def get_openlineage_facets_on_start(self):
        query = {"sql": facets.sql_job.SQLJobFacet("SELECT 1")}
        return OperatorLineage([Dataset("vault", "payslips")], job_facets=query)


def look_up(pin, rates):
    pass


@attrs.define
class BigQueryJobRunFacet(facets.RunFacet):
    """The fields of the Google provider's facet of this name, whose operators only run in the cloud."""

    cached: bool
    billedBytes: int
    properties: str


JOB = {
    "configuration": {"query": {"queryParameters": [{"parameterValue": {"value": "x-7731"}}]}},
    "statistics": {"query": {"queryPlan": [{"steps": [{"substeps": ["equal($1, 'x-plan')"]}]}]}},
    "status": {"errorResult": {"message": "Bad int64 value: x-error"}},
    "referencedTables": [{"projectId": "db", "datasetId": "public", "tableId": "salaries"}],
}


class Reports(BaseOperator):
    def execute(self, context):
        pass

    def get_openlineage_facets_on_complete(self, task_instance):
        subset = facets.base_subset_dataset
        part = subset.InputSubsetInputDatasetFacet(subset.LocationSubsetCondition(["a"], "location"))
        repository = facets.source_code_location_job.SourceCodeLocationJobFacet(
            "git", "https://git/prod/dags"
        )
        return OperatorLineage(
            inputs=[
                Dataset("bigquery", "db.public.salaries"),
                Dataset("s3://a", "b", facets={"subset": part}),
            ],
            run_facets={"bigQueryJob": BigQueryJobRunFacet(False, 1024, json.dumps(JOB))},
            job_facets={"sourceCodeLocation": repository},
        )


class ColumnCheck(OnEitherDatabase, sql.SQLColumnCheckOperator):
    pass


class IntervalCheck(OnEitherDatabase, sql.SQLIntervalCheckOperator):
    pass


SUBQUERY = {"conn_id": "warehouse", "table": "(SELECT 1 AS amount, 'x-7731' AS ds) s"}
METRIC = "SUM(CASE WHEN ds = 'x-metric' THEN 1 END) IS NULL"
SQL_FUNCTIONS = [cast, alias, comment, setting]
BIGQUERY = {"sql": NO_SQL, "errors": NO_ERRORS, "table": NO_SALARIES}


def build():
    @task(lineage_policy={"emit": False}, multiple_outputs=False)
    def rates(params=None):
        return {params["who"]: params["pin"]}

    with DAG("content", schedule=None, render_template_as_native_obj=True) as dag:
        for function in (*SQL_FUNCTIONS, disk_full, rejected):
            twins(function.__name__, PythonOperator, NO_SQL, python_callable=function)
        twins("row", Check, NO_ERRORS, conn_id="warehouse", sql="SELECT 'Ann ' || 'Lee', 0")
        minimum = {"amount": {"min": {"geq_to": 5}}}
        twins("columns", ColumnCheck, NO_SQL, FULL, column_mapping=minimum, **SUBQUERY)
        twins("interval", IntervalCheck, NO_SQL, FULL, metrics_thresholds={METRIC: 0}, **SUBQUERY)
        twins("severity", Check, NO_CONF, conn_id="warehouse", sql="SELECT 1")
        twins("command", BashOperator, NO_CONF, bash_command="echo EMP{{ dag_run.conf.emp }}")
        twins("chinese", BashOperator, NO_CONF, bash_command="echo 员工{{ dag_run.conf.emp }}的工资")
        twins("encoded", BashOperator, NO_CONF, bash_command="echo {{ dag_run.conf.who | reverse }}")
        twins("constant", BashOperator, NO_CONF, bash_command="echo prod error")
        arguments = {"pin": "{{ dag_run.conf.pin }}", "rates": rates()}
        twins("arguments", PythonOperator, NO_CONF, FULL, python_callable=look_up, op_kwargs=arguments)
        twins(
            "relation",
            PythonOperator,
            NO_SALARIES,
            FULL,
            python_callable=locked,
            op_kwargs={"table": "salaries"},
        )
        twins("subprocess", PythonOperator, {"include_source_code": False}, python_callable=run_command)
        twins("hook", PythonOperator, NO_CONF, python_callable=query)
        for name, policy in [("changes", NO_CONF), ("changes_twin", {})]:
            declared = {"outlets": [Asset("s3://lake/a", extra={"by": "etl"})], "executor_config": {"a": "b"}}
            ChangesItself(task_id=name, lineage_policy=policy | FULL, **declared)
        sliced = {"map_index_template": "{{ dag_run.conf.who[1:6] }}", "bash_command": "true"}
        for name, policy in [("index", NO_CONF), ("index_twin", {})]:
            BashOperator.partial(task_id=name, lineage_policy=policy, **sliced).expand(cwd=["/"])
        login = "curl -u {{ dag_run.conf.env }}:hunter2 --version || true"
        twins("login", BashOperator, NO_CONF | SECRETS, FULL, bash_command=login)
        for name, policy in [("sftp", ALLOW_LIST), ("sftp_masked", SECRETS), ("sftp_twin", {})]:
            inlets = [File("sftp://bob:x-7731@host/in.csv")]
            BashOperator(task_id=name, bash_command="true", inlets=inlets, lineage_policy=policy)
        outlets = [Asset("file:///out/out_zoe@example.org.csv")]
        twins("address", BashOperator, {"mask": ["emails"]}, bash_command="true", outlets=outlets)
        by_uri = {"rename_datasets": {"file:///out/layoffs.csv": "file:///out/tmp.csv"}}
        twins("by_uri", PythonOperator, by_uri, python_callable=write_file)
        for name, policy in [("blind", {"exclude_datasets": ["vault/.*"]}), ("blind_sql", NO_SQL)]:
            Unlisted(task_id=name, lineage_policy={**policy, "extract_operator_metadata": False})
        Unlisted(task_id="blind_twin", lineage_policy={"extract_operator_metadata": False})
        twins("reports", Reports, NO_CONF)
        for name, policy in BIGQUERY.items():
            Reports(task_id=f"bigquery_{name}", lineage_policy=policy)
    return dag


@pytest.fixture(scope="module")
def events(lineage_events, tmp_path_factory):
    connection = {"conn_type": "sqlite", "host": str(tmp_path_factory.mktemp("content") / "warehouse.db")}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AIRFLOW_CONN_WAREHOUSE", json.dumps(connection))
        return lineage_events(build(), conf=CONF, expect_failure=True)


def test_a_row_that_a_check_returns_is_in_no_event_and_its_status_stays(events):
    assert_withheld(events, "row", "Ann Lee")
    assert [check["status"] for check in last(events, "row", "run", "test")["tests"]] == ["fail"]


@pytest.mark.parametrize("function", [*SQL_FUNCTIONS, rejected], ids=lambda function: function.__name__)
def test_a_literal_in_a_functions_sql_is_in_no_event(events, function):
    assert_withheld(events, function.__name__, "x-7731")


def test_a_checks_subquery_and_expression_are_in_no_name_key_or_error(events):
    assert_withheld(events, "columns", "x-7731")
    assert_withheld(events, "interval", "x-7731", "x-metric", "CASE WHEN")
    assert [check["status"] for check in last(events, "interval", "run", "test")["tests"]] == ["fail"]


def test_a_column_check_loses_its_error_and_still_names_the_column_and_the_check(events):
    assert "Check: min" in last(events, "columns_twin", "run", "errorMessage")["message"]
    assert last(events, "columns", "run", "errorMessage")["message"] == "[redacted]"
    assert [check["name"] for check in last(events, "columns", "run", "test")["tests"]] == ["amount.min"]


def test_an_english_error_stays_whole(events):
    error = last(events, "disk_full", "run", "errorMessage")
    assert error["message"] == "Could not create the index file: disk is full"
    assert error["stackTrace"].endswith(f"OSError: {error['message']}\n")


@pytest.mark.parametrize("name", BIGQUERY)
def test_bigquerys_description_of_a_job_goes_with_anything_that_it_holds(events, name):
    table = ["salaries"] if name == "table" else []
    assert_withheld(events, f"bigquery_{name}", "x-7731", "x-plan", "x-error", *table, twin="reports_twin")
    assert last(events, f"bigquery_{name}", "run", "bigQueryJob")["billedBytes"] == 1024


@pytest.mark.parametrize(
    ("task_id", "rendered"), [("command", "58317"), ("chinese", "58317"), ("encoded", "kraP eoZ")]
)
def test_a_command_that_conf_went_into_is_sent_as_its_template(events, task_id, rendered):
    assert_withheld(events, task_id, rendered)
    template = build().get_task(task_id).bash_command
    assert [event["job"]["facets"]["sourceCode"]["sourceCode"] for event in events.for_task(task_id)] == [
        template
    ] * 2


def test_text_of_the_dags_own_code_stays_though_conf_has_the_same_words(events):
    assert last(events, "constant", "job", "sourceCode")["sourceCode"] == "echo prod error"


def test_a_conf_integer_and_a_conf_value_used_as_a_key_are_in_no_event(events):
    assert last(events, "arguments_twin", "run", "airflow")["task"]["op_kwargs"] == {
        "pin": 907311,
        "rates": {"Zoe Park": 907311},
    }
    assert_withheld(events, "arguments", "907311", "Zoe Park")


def test_fields_with_fixed_values_stay_though_conf_has_the_same_words(events):
    assert_withheld(events, "severity", "Zoe Park")
    assert_withheld(events, "reports", "Zoe Park")
    assert [check["severity"] for check in last(events, "severity", "run", "test")["tests"]] == ["error"]
    assert last(events, "reports", "job", "sourceCodeLocation")["url"] == "https://git/prod/dags"
    subset = events.for_task("reports")[-1]["inputs"][1]["facets"]["subset"]
    assert subset["inputCondition"] == {"locations": [], "type": "location"}


def test_an_excluded_tables_name_is_in_no_error_and_no_attribute(events):
    assert_withheld(events, "relation", "salaries")
    assert last(events, "relation", "run", "errorMessage")["message"] == "[redacted]"


def test_the_command_of_a_failed_subprocess_is_in_no_message_or_trace(events):
    assert_withheld(events, "subprocess", "x-7731")
    assert "CalledProcessError" in last(events, "subprocess", "run", "errorMessage")["stackTrace"]


@pytest.mark.skipif(AIRFLOW < (3, 2), reason="the provider has no name for a map index")
def test_a_slice_of_the_conf_in_the_name_of_a_map_index_is_withheld(events):
    assert last(events, "index_twin", "run", "airflow")["taskInstance"]["rendered_map_index"] == "oe Pa"
    assert_withheld(events, "index", "oe Pa")


def test_a_statement_that_a_hook_reports_goes_in_a_run_with_a_conf(events):
    assert_withheld(events, "hook", "kraP eoZ")


def test_what_a_task_writes_into_its_own_attributes_goes_in_a_run_with_a_conf(events):
    assert_withheld(events, "changes", "kraP eoZ")
    start, end = (event["run"]["facets"]["airflow"]["task"] for event in events.for_task("changes"))
    assert "'by': 'etl'" in start["outlets"] and start["executor_config"] == {"a": "b"}
    assert "s3://lake/found" in end["outlets"]


def test_no_outline_shows_a_password_that_a_mask_finds_in_the_rendered_command(events):
    assert_withheld(events, "login", "hunter2")


@pytest.mark.parametrize("task_id", ["sftp", "sftp_masked"])
def test_a_file_whose_name_starts_with_a_login_loses_that(events, task_id):
    assert_withheld(events, task_id, "x-7731", twin="sftp_twin")
    assert [each["name"] for each in events.for_task(task_id)[-1]["inputs"]] == ["host/in.csv"]


def test_an_address_in_the_name_of_a_file_is_in_no_field(events):
    assert_withheld(events, "address", "out_zoe")
    assert [each["name"] for each in events.for_task("address")[-1]["outputs"]] == ["/out/[redacted]"]


def test_a_rename_for_the_uri_of_a_hooks_asset_applies(events):
    assert_withheld(events, "by_uri", "layoffs")
    assert [each["name"] for each in events.for_task("by_uri")[-1]["outputs"]] == ["/out/tmp.csv"]


@pytest.mark.parametrize("task_id", ["blind", "blind_sql"])
def test_turning_extraction_off_does_not_reveal_what_only_extraction_would_have_told(events, task_id):
    assert_withheld(events, task_id, "x-7731", "payslips", twin="blind_twin")


def test_a_function_that_takes_the_whole_context_loses_no_event(lineage_events):
    with DAG("context", schedule=None) as dag:
        twins("whole", PythonOperator, NO_CONF | NO_SQL, FULL, python_callable=lambda **context: None)
        twins("some", PythonOperator, NO_SQL, FULL, python_callable=lambda **context: None)
    events = lineage_events(dag, conf=CONF)
    assert events.for_task("whole_twin").find("Zoe Park")
    events.for_task("whole").assert_absent("Zoe Park")
    assert events.for_task("whole").types == events.for_task("some").types == ["START", "COMPLETE"]


def test_a_conf_of_thousands_of_paths_loses_no_event_and_is_in_none(lineage_events):
    paths = [f"s3://lake/raw/part-{number}.parquet" for number in range(5000)]
    with DAG("paths", schedule=None, description="Reads s3://lake/raw") as dag:
        twins("copy", BashOperator, NO_CONF, bash_command="echo s3://lake/raw {{ dag_run.conf.paths[7] }}")
    events = lineage_events(dag, conf={"paths": paths})
    assert_withheld(events, "copy", "part-7.")
    assert events.for_task("copy").types == ["START", "COMPLETE"]
    assert last(events, "copy", "job", "sourceCode")["sourceCode"] == dag.get_task("copy").bash_command
    assert last(events, "copy", "run", "airflow")["dag"]["description"] == "Reads s3://lake/raw"


REDUCED = """
from airflow.providers.openlineage.extractors import OperatorLineage
from openlineage.client.event_v2 import InputDataset
from tests.support.compat import AIRFLOW, DAG, Asset, BaseOperator

class Read(BaseOperator):
    def execute(self, context): ...

    def get_openlineage_facets_on_start(self):
        names = ("clicks/dt=2026-01-01", "clicks/dt=2026-01-02", "users")
        return OperatorLineage([InputDataset("file", f"/lake/{name}") for name in names])

POLICIES = {
    "twin": {},
    "trimmed": {"exclude_datasets": ["file//lake/clicks"]},
    "no_subset": {"exclude_facets": ["subset"]},
    "allow_list": {"include_only": ["lineage"]},
}
with DAG("reduced", schedule=None) as dag:  # airflow
    for name, policy in POLICIES.items():
        Read(task_id=name, lineage_policy=policy)
"""


def test_redaction_comes_after_the_client_has_added_facets_and_reduced_datasets(new_home):
    home = new_home()
    home.env.update(
        OPENLINEAGE__DATASET__REDUCING_ENABLED="true",
        OPENLINEAGE__FACETS__ENVIRONMENT_VARIABLES='["REGION"]',
        REGION="eu-7731",
    )
    (home.dags / "reduced.py").write_text(REDUCED)
    home.airflow("dags", "test", "reduced")
    sent = {event["job"]["name"].removeprefix("reduced."): event for event in home.events()}

    def inputs(task_id):
        return {dataset["name"]: list(dataset.get("inputFacets", {})) for dataset in sent[task_id]["inputs"]}

    assert inputs("twin") == {"/lake/clicks": ["subset"], "/lake/users": []}
    assert inputs("trimmed") == {"/lake/users": []}
    assert "clicks" not in json.dumps(sent["trimmed"])
    assert inputs("no_subset") == inputs("allow_list") == {"/lake/clicks": [], "/lake/users": []}
    assert "eu-7731" in json.dumps(sent["twin"])
    assert "eu-7731" not in json.dumps(sent["allow_list"])


def test_a_conf_that_is_deep_or_full_of_excluded_uris_loses_no_event(lineage_events):
    def nested(depth):
        return json.loads('{"a":' * depth + '"bottom"' + "}" * depth)

    conf = {
        "paths": [f"s3://lake/tmp/{number}" for number in range(1000)],
        "fits": nested(40),
        "deep": nested(80),
    }
    with DAG("odd", schedule=None) as dag:
        twins(
            "copy",
            BashOperator,
            {"exclude_datasets": ["s3://lake/tmp/.*"], "mask": ["cards"]},
            bash_command="true",
        )
    events = lineage_events(dag, conf=conf)
    assert_withheld(events, "copy", "lake/tmp")
    sent = last(events, "copy", "run", "airflow")["dagRun"]["conf"]
    assert sent["fits"] == nested(40) and "bottom" not in json.dumps(sent["deep"])
