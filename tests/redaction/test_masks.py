"""Where in an event the masks apply."""

import pytest
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import Dataset

from tests.support.redaction import error, plan, redacted, source, task_info, warnings_for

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


def test_lineage_is_never_masked_and_the_text_beside_it_is():
    column = facets.schema_dataset.SchemaDatasetFacetFields("password", "text", "ask zoe@example.org")
    schema = {"schema": facets.schema_dataset.SchemaDatasetFacet([column])}
    (dataset,) = redacted(ALL, inputs=[Dataset("s3://hr", "E-20417/zoe@example.org", facets=schema)])[
        "inputs"
    ]
    assert dataset["name"] == "E-20417/zoe@example.org"
    (column,) = dataset["facets"]["schema"]["fields"]
    assert (column["name"], column["type"], column["description"]) == ("password", "text", "ask [redacted]")
    assert task_info(ALL, task_id="E-20417", owner="zoe@example.org") == {
        "task_id": "E-20417",
        "owner": "[redacted]",
    }


def test_an_assets_uri_loses_a_query_that_holds_a_secret():
    assets = [{"uri": "https://files/a.csv?sig=a1B2&sp=r"}, {"uri": "https://files/E-20417.csv?page=2"}]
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
    both = plan(mask_patterns=["[a-e]+", "[x]*"], include_run_conf=False, conf={"who": "Zoo Pk"})
    assert error(both, "no Zoo Pk in bed")["message"] == "no [redacted] in [redacted]"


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
