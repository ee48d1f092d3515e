"""A `lineage` field holds a name, a number, a time or a fixed word. Other text there has its own kind."""

import json

import pytest

from ol_authoring import redact
from ol_authoring._fields import shapes

pytestmark = pytest.mark.once
ALLOW_LIST, NO_SQL, NO_VALUES = (
    {"include_only": ["lineage"]},
    {"include_sql": False},
    {"exclude_fields": ["values"]},
)
SECRETS = {"mask": ["secrets"]}


def event(*outputs, **run_facets):
    return {"job": {"namespace": "a", "name": "d.t"}, "run": {"facets": run_facets}, "outputs": list(outputs)}


def facets_of(policy, **facets):
    return redact(event({"namespace": "db", "name": "pay", "facets": facets}), policy)["outputs"][0]["facets"]


@pytest.mark.parametrize(
    "text",
    [
        "pay",
        "hr.public.pay",
        '"Net pay"',
        "`my-project.hr`.pay",
        "[dbo].[pay]",
        "db..pay",
        "#tmp",
        "no negative pay",
        "工资",
    ],
)
def test_this_is_a_name(text):
    assert shapes.is_name(text)


@pytest.mark.parametrize(
    "text",
    [
        "lower(a)",
        "'x'",
        "a || b",
        "a - 4711",
        "pay --4711",
        "CASE WHEN a THEN 4711 END",
        "a\nb",
        "a///" * 50 + "(",
    ],
)
def test_this_is_no_name(text):
    assert not shapes.is_name(text)


@pytest.mark.parametrize("policy", [ALLOW_LIST, NO_SQL])
def test_a_check_keeps_its_table_and_its_name_only_if_they_are_names(policy):
    def sent(name, table):
        check = {"name": name, "status": "pass", "params": {"tested_table": table}}
        (kept,) = redact(event(test={"tests": [check]}), policy)["run"]["facets"]["test"]["tests"]
        return kept["name"], kept["params"].get("tested_table"), kept["status"]

    assert sent("id.null_check", "hr.pay") == ("id.null_check", "hr.pay", "pass")
    assert sent("interval_SUM(n = 'x')", "(SELECT * FROM t WHERE n = 'x') s") == ("[redacted]", None, "pass")


def test_an_expression_stays_without_its_literals_under_that_mask():
    check = {"assertion": "unique", "success": True, "column": "concat(id, 'x')"}
    sent = facets_of({"mask": ["sql_literals"]}, dataQualityAssertions={"assertions": [check]})
    assert sent["dataQualityAssertions"]["assertions"] == [{**check, "column": "concat(id, ?)"}]


@pytest.mark.parametrize("policy", [ALLOW_LIST, NO_SQL])
def test_dbts_keys_and_tests_lose_their_expressions(policy):
    expression = "concat(id, 'x7731')"
    checks = [
        {"assertion": "not_null", "name": "not_null_stg__pay_id", "column": "id"},
        {
            "assertion": "unique",
            "name": "unique_pay_concat_id_x7731_",
            "column": expression,
            "params": {"column_name": expression},
        },
        {"assertion": "accepted_values", "name": "source_accepted_values_pay_id__x7731", "column": "id"},
        {"assertion": "dbt_utils.expression_is_true", "name": "dbt_utils_expression_is_true_pay_id_7731"},
    ]
    config = {"unique_key": ["id", expression], "partition_by": {"field": expression}, "event_time": "day"}
    sent = facets_of(
        policy, dataQualityAssertions={"assertions": checks}, dbt_model={"config": {"incremental": config}}
    )
    assert "7731" not in json.dumps(sent)
    first, *_ = sent["dataQualityAssertions"]["assertions"]
    assert (first["name"], first["column"]) == ("not_null_stg__pay_id", "id")
    kept = {"unique_key": ["id", "[redacted]"], "partition_by": {}, "event_time": "day"}
    assert sent["dbt_model"]["config"]["incremental"] == kept


URIS = {
    "jdbc:sqlserver://erp:1433;password=x7731": "jdbc:sqlserver://erp:1433",
    "jdbc:sqlserver://erp:1433;user=a@b;password=p@x7731": "jdbc:sqlserver://erp:1433",
    "sqlserver://erp;password=a:x7731@b": "sqlserver://erp",
    "jdbc:db2://erp:50000/hr:user=a;password=x7731;": "jdbc:db2://erp:50000/hr",
    "jdbc:teradata://erp/USER=a,PASSWORD=x7731": "jdbc:teradata://erp",
    "jdbc:postgresql://erp/hr?password=x7731": "jdbc:postgresql://erp/hr",
    "jdbc:oracle:thin:a/x7731@erp:1521/hr": "jdbc:oracle:thin:@erp:1521/hr",
    "hive2://erp:10000/hr;password=x7731": "hive2://erp:10000/hr",
    "s3a://KEY:x7731@lake": "s3a://lake",
    "azure://app:x7731?tenantId=t": "azure://app",
    "https://files/a#access_token=x7731": "https://files/a",
    f"https://{'x7731' * 8}@git.example/a": "https://git.example/a",
}


@pytest.mark.parametrize("policy", [ALLOW_LIST, NO_VALUES, SECRETS])
@pytest.mark.parametrize(("uri", "bare"), URIS.items())
def test_a_uri_loses_its_password_and_reads_the_same_in_every_field(policy, uri, bare):
    def with_uri(text):
        origin = {"namespace": text, "name": "staff", "field": "id"}
        described = {
            "dataSource": {"name": text, "uri": text},
            "symlinks": {"identifiers": [{"namespace": text, "name": "pay", "type": "TABLE"}]},
            "columnLineage": {"fields": {"id": {"inputFields": [origin]}}},
        }
        return event(
            {"namespace": text, "name": "pay", "facets": described},
            externalQuery={"externalQueryId": "q1", "source": text},
            parent={"run": {"runId": "1"}, "job": {"namespace": text, "name": "d"}},
            airflow={"task": {"inlets": str([{"uri": text}]), "inlets_list": [{"uri": text}]}},
        )

    assert redact(with_uri(uri), policy) == with_uri(bare)
    assert redact(with_uri(uri), NO_SQL) == with_uri(uri)


@pytest.mark.parametrize(
    "uri",
    [
        "abfss://container@account",
        "s3://lake/dt=2026-01-01T10:00:00/a@b.csv",
        "https://files:8080/a@b",
        "kafka://a:9092,b:9092",
        "jdbc:oracle:thin:@erp:1521:hr",
        "file",
    ],
)
def test_this_uri_is_all_name(uri):
    assert shapes.bare_uri(uri) == uri


@pytest.mark.parametrize("policy", [ALLOW_LIST, SECRETS])
@pytest.mark.parametrize(
    ("namespace", "bare"),
    [
        ("etl:x7731@db:5432", "db:5432"),
        ("host=db password=x7731", "host=db"),
        ("Password=x7731;Server=db", "[redacted]"),
        ("scott/x@db:1521/orcl", "db:1521/orcl"),
        ("u:x@tcp(db:3306)/hr", "tcp(db:3306)/hr"),
        ("u:x/y@z@db", "db"),
    ],
)
def test_a_namespace_without_a_scheme_loses_its_password_too(policy, namespace, bare):
    assert redact(event({"namespace": namespace, "name": "a"}), policy) == event(
        {"namespace": bare, "name": "a"}
    )


def name_sent(name, policy):
    return redact(event({"namespace": "a", "name": name}), policy)["outputs"][0]["name"]


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("rates.csv?sig=x7731", "rates.csv"),
        ("people?filter[email]=x", "people"),
        ("search?x", "search"),
        ("/in/a#1.csv", "/in/a"),
        ("#tmp", "[redacted]"),
        ("PWD=x;DSN=hr", "[redacted]"),
        *((plain, plain) for plain in ("img/logo@2x.png", "dt=2026-01-01T10:00/a@b", "hr.public.pay")),
    ],
)
def test_a_datasets_name_ends_before_a_query_or_a_fragment(name, sent):
    assert (name_sent(name, ALLOW_LIST), name_sent(name, NO_SQL)) == (sent, name)


@pytest.mark.parametrize("policy", [ALLOW_LIST, SECRETS, {"mask": ["secrets", "emails"]}])
@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("bob:x@host/in.csv", "host/in.csv"),
        ("bob:x@files.example.org/in.csv", "files.example.org/in.csv"),
        ("scott/x@db:1521/orcl", "db:1521/orcl"),
    ],
)
def test_a_datasets_name_loses_a_login(policy, name, sent):
    assert name_sent(name, policy) == sent


@pytest.mark.parametrize("pattern", ["s3a://lake/lay(offs)", "s3a://KEY:.*@lake/lay(offs)"])
def test_a_regex_holds_for_a_namespace_with_its_login_and_without(pattern):
    given = event({"namespace": "s3a://KEY:x7731@lake", "name": "layoffs"})
    renamed = redact(given, ALLOW_LIST | {"rename_datasets": {pattern: "s3a://lake/tmp"}})
    assert renamed == event({"namespace": "s3a://lake", "name": "tmp"})
    assert redact(given, ALLOW_LIST | {"exclude_datasets": [pattern]}) == event()


@pytest.mark.parametrize("policy", [ALLOW_LIST, NO_VALUES])
@pytest.mark.parametrize(
    ("written", "sent"),
    [
        ("enum('x','y')", "enum"),
        ("SET('a)', 'it''s')", "SET"),
        ("Nullable(Enum8('x' = 1, 'y' = 2))", "Nullable"),
        ("struct<a:ENUM('x')[],b:int COMMENT 'of Ann'>", "struct"),
        ("Literal['x']", "Literal"),
        ('STRUCT<a STRING OPTIONS(description="x")>', "STRUCT"),
        ("'x' | 'y'", "[redacted]"),
        *((plain, plain) for plain in ("DECIMAL(10,2)", "set<int>", "enum")),
    ],
)
def test_a_columns_type_stays_without_its_values(policy, written, sent):
    schema = facets_of(policy, schema={"fields": [{"name": "a", "type": written}]})["schema"]
    assert schema == {"fields": [{"name": "a", "type": sent}]}


def test_an_argument_that_should_be_an_id_or_a_time_is_lineage_only_if_it_is():
    names = {
        "trigger_dag_id": "pay",
        "external_task_ids": "['a', 'b.c']",
        "logical_date": "2026-01-01T00:00:00+00:00",
    }
    for task, kept in [(names, names), (dict.fromkeys(names, "for Zoe Park"), {})]:
        assert redact(event(airflow={"task": task}), ALLOW_LIST) == event(airflow={"task": kept})
