"""Where in an event the masks apply."""

import json

import pytest
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import Dataset

from tests.support.redaction import error, plan, redacted, run_facets, source, task_info, warnings_for

pytestmark = pytest.mark.once
ALL = plan(mask=["secrets", "emails", "cards"], mask_patterns=[r"E-\d{5}"])


def test_each_mask_finds_only_its_own():
    text = "password=hunter2 zoe@example.org 4111111111111111 E-20417"
    for number, controls in enumerate(
        [{"mask": ["secrets"]}, {"mask": ["emails"]}, {"mask": ["cards"]}, {"mask_patterns": [r"E-\d+"]}]
    ):
        words = zip(text.split(), source(plan(**controls), text).split(), strict=True)
        assert [before != after for before, after in words] == [each == number for each in range(4)]


@pytest.mark.parametrize(
    ("argument", "masked"),
    [
        ({"db_password": "hunter2", "user": "etl"}, {"db_password": "[redacted]", "user": "etl"}),
        ({"apiKey": 7731, "credentials": {"a": "b"}}, {"apiKey": "[redacted]", "credentials": "[redacted]"}),
        (
            {"use_token": True, "token": "{{ var.value.a }}"},
            {"use_token": True, "token": "{{ var.value.a }}"},
        ),
        ([{"name": "API_TOKEN", "value": "x"}], [{"name": "API_TOKEN", "value": "[redacted]"}]),
        ([{"name": "REGION", "value": "eu"}], [{"name": "REGION", "value": "eu"}]),
        (["--password", "x", "--host", "db"], ["--password", "[redacted]", "--host", "db"]),
        (
            [["password", "x"], ["id", "password", "token"]],
            [["password", "[redacted]"], ["id", "password", "token"]],
        ),
        (
            {"card": 4111111111111111, "order": 4111111111111112},
            {"card": "[redacted]", "order": 4111111111111112},
        ),
        ({"zoe@example.org": 1, "E-20417": 2, "all": 3}, {"[redacted]": 1, "[redacted] (2)": 2, "all": 3}),
    ],
)
def test_values_and_keys_of_arguments_are_masked(argument, masked):
    assert task_info(ALL, op_kwargs=argument) == {"op_kwargs": masked}


def test_of_lineage_only_a_datasets_name_is_masked():
    column = facets.schema_dataset.SchemaDatasetFacetFields("password", "text", "ask zoe@example.org")
    schema = {"schema": facets.schema_dataset.SchemaDatasetFacet([column])}
    (dataset,) = redacted(ALL, inputs=[Dataset("s3://hr", "E-20417/zoe@example.org", facets=schema)])[
        "inputs"
    ]
    assert dataset["name"] == "[redacted]/[redacted]"
    (column,) = dataset["facets"]["schema"]["fields"]
    assert (column["name"], column["type"], column["description"]) == ("password", "text", "ask [redacted]")
    assert task_info(ALL, task_id="E-20417", owner="zoe@example.org") == {
        "task_id": "E-20417",
        "owner": "[redacted]",
    }


def test_an_assets_uri_loses_a_query_that_holds_a_secret():
    assets = [{"uri": "https://files/a.csv?sig=a1B2&sp=r"}, {"uri": "https://files/b.csv?page=2"}]
    masked = [{"uri": "https://files/a.csv"}, assets[1]]
    assert task_info(ALL, inlets=str(assets)) == {"inlets": str(masked)}


@pytest.mark.parametrize("policy", [ALL, plan(exclude_fields=["values"])], ids=["masked", "withheld"])
@pytest.mark.parametrize(
    "login", ["u:hunter2", "u:p@ssw0rd", "u:hunter#2", "u:hun?ter2", "u:hun/ter2", "u@x:y"]
)
def test_a_uri_loses_its_whole_password_and_keeps_its_host(policy, login):
    harmless = [{"uri": "https://h:8080/to/a@b"}, {"uri": "abfss://files@account/a:b@c"}]
    assets = [{"uri": f"postgres://{login}@h/db"}, *harmless]
    assert task_info(policy, inlets=str(assets)) == {"inlets": str([{"uri": "postgres://h/db"}, *harmless])}


def test_a_pattern_does_not_eat_into_a_mask_and_an_empty_match_changes_nothing():
    both = plan(mask_patterns=["[a-e]+", "[x]*"])
    assert error(both, "no [redacted] in bed")["message"] == "no [redacted] in [redacted]"


def test_a_plain_pattern_is_found_in_a_statement_of_two_megabytes():
    text = "INSERT INTO pay VALUES " + "('E-20417', 'Zoë Park', 52000),\n" * 65_000
    masked = source(plan(mask_patterns=[r"\bE-\d{5}\b", r"Zo. \w+"]), text)
    assert masked == text.replace("E-20417", "[redacted]").replace("Zoë Park", "[redacted]")


@pytest.mark.parametrize(
    "key",
    [
        "API_KEY_PROD",
        "SECRET_KEY_BASE",
        "BEARER",
        "AUTH_HEADER",
        "WEBHOOK_URL",
        "fs.azure.account.key.acme.dfs.core.windows.net",
    ],
)
def test_a_key_with_a_secrets_name_in_any_place_is_masked(key):
    assert task_info(ALL, env={key: "x", "REGION": "eu"}) == {"env": {key: "[redacted]", "REGION": "eu"}}


def test_a_pattern_that_is_too_slow_costs_that_text_and_not_the_event():
    slow, text = plan(mask_patterns=["(a|aa)+c$"]), "a" * 60 + "cb"
    assert error(slow, text, "a trace")["message"] == "[redacted]"
    (warning,) = warnings_for(slow, run={"errorMessage": {"message": text}})
    assert "(a|aa)+c$" in warning and "62 characters" in warning and text not in warning


@pytest.mark.parametrize("pattern", [r"zoe@.*\.csv", r"^/out/out_zoe@example\.org\.csv"])
def test_a_masked_name_is_the_same_in_every_field(pattern):
    def sent(policy):
        name = "/out/out_zoe@example.org.csv"
        origins = {"id": {"inputFields": [{"namespace": "file", "name": name, "field": "id"}]}}
        described = {"dataSource": {"uri": f"file://{name}"}, "columnLineage": {"fields": origins}}
        run = {
            "airflow": {"task": {"inlets": str([{"uri": f"file://{name}"}])}},
            "test": {"tests": [{"name": "check", "params": {"tested_table": name}}]},
        }
        return redacted(policy, run, inputs=[Dataset("file", name, facets=described)])

    assert json.dumps(sent(plan())).count("zoe@") == 5
    for event in (sent(ALL), sent(plan(mask_patterns=[pattern]))):
        (dataset,) = event["inputs"]
        (origin,) = dataset["facets"]["columnLineage"]["fields"]["id"]["inputFields"]
        (asset,) = eval(event["run"]["facets"]["airflow"]["task"]["inlets"])
        assert origin["name"] == dataset["name"] == asset["uri"].removeprefix("file://")
        assert "zoe" not in json.dumps(event)


def test_a_name_is_masked_after_its_rename_and_datasets_that_are_masked_alike_merge():
    both = plan(mask=["emails"], rename_datasets={"db/tmp/(.*)": r"db/out/\1"})
    inputs = [Dataset("db", f"tmp/{who}@example.org/a") for who in ("zoe", "ann")]
    assert [each["name"] for each in redacted(both, inputs=inputs)["inputs"]] == ["out/[redacted]/a"]


def test_the_name_of_a_job_stays_where_a_dataset_could_stand():
    entries = [{"namespace": "a", "name": "E-20417", "type": sort} for sort in ("JOB", "DATASET")]
    sent = redacted(ALL, job={"lineage": {"entries": entries}})["job"]["facets"]["lineage"]["entries"]
    assert [each["name"] for each in sent] == ["E-20417", "[redacted]"]


def test_a_url_or_a_number_that_a_mask_would_break_goes_whole():
    digits = plan(mask_patterns=[r"\d{4}"])
    info = {"taskInstance": {"log_url": "http://airflow:8080/log", "try_number": 1234}}
    assert run_facets(digits, airflow=info) == {"airflow": {"taskInstance": {"try_number": 1234}}}
    metrics = {"dataQualityMetrics": {"columnMetrics": {"pay": {"max": 52000, "min": 7}}}}
    (dataset,) = redacted(digits, inputs=[Dataset("db", "t", facets=metrics)])["inputs"]
    assert dataset["facets"]["dataQualityMetrics"]["columnMetrics"] == {"pay": {"min": 7}}
    assert run_facets(ALL, acme_token={"_producer": "p", "value": "x"}) == {}


def test_a_statement_loses_both_its_literals_and_what_another_mask_finds():
    both = plan(mask=["sql_literals"], mask_patterns=["tmp_layoffs WHERE a = 'x"])
    job = {"sql": {"query": "SELECT b FROM tmp_layoffs WHERE a = 'x7731' AND c = 2"}}
    assert redacted(both, job=job)["job"]["facets"]["sql"]["query"] == "SELECT b FROM ? ? ? ? ? AND c = ?"


def knowing(*secrets, **controls):
    policy, facts = plan(**controls)
    return policy, facts._replace(secrets=facts.secrets._replace(of_airflow=secrets))


def test_a_secret_that_airflow_knows_hides_nothing_from_a_mask_and_goes_in_each_spelling():
    known = knowing("password", "it's\\a\n", "abcde", "cdefg", mask=["secrets"])
    assert error(known, "--password hunter2 abcdefg")["message"] == "--*** [redacted] ***"
    listed = str(["it's\\a\n", "it's\\a\n\""])
    assert task_info(known, op_args=listed) == {"op_args": """["***", '***"']"""}


def test_a_secret_that_airflow_knows_takes_the_login_out_of_a_name_and_leaves_the_rest():
    inputs = [Dataset(f"postgres://{login}db", "postgres.public.pay") for login in ("", "etl:postgres@")]
    sent = redacted(knowing("postgres", mask=["cards"]), inputs=inputs)["inputs"]
    assert [(each["namespace"], each["name"]) for each in sent] == [
        ("postgres://db", "postgres.public.pay")
    ] * 2
