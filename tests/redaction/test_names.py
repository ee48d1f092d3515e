"""The names of hidden tasks and excluded datasets."""

import json

import pytest
from openlineage.client.event_v2 import Dataset

from ol_authoring._decisions.backends import Hidden
from ol_authoring._redaction.plan import Plan
from tests.support.redaction import PlanAndFacts, error, plan, redacted, source, task_info

HIDING = PlanAndFacts(Plan(hidden=Hidden("d", frozenset({"load"}))))


def test_a_hidden_id_leaves_lists_and_similar_ids_stay():
    sent = task_info(HIDING, upstream_task_ids="['load', 'g.load', 'load_2']")
    assert sent == {"upstream_task_ids": "['g.load', 'load_2']"}


@pytest.mark.parametrize("text", ["pull('load')", "job d.load is late", "No XCom from task load", "load"])
def test_a_text_that_names_a_hidden_task_goes_whole(text):
    assert error(HIDING, text)["message"] == "[redacted]"


def test_prose_and_paths_that_use_the_word_of_a_hidden_id_stay():
    text = "Could not load /data/load/part-0 under this load, nor reload e.load"
    assert error(HIDING, text)["message"] == text


def test_an_excluded_dataset_leaves_schedules_inlets_and_attributes():
    assets = [{"uri": "s3://hr/pay", "extra": {}}, {"uri": "s3://open/a", "extra": {}}]
    facet = {
        "dag": {"timetable": {"asset_condition": {"objects": assets}}},
        "task": {
            "inlets": str(assets),
            "outlets": "[{'uri': 's3://hr/pay', 'extra': <Thing>}]",
            "key": "salaries",
        },
    }
    inputs = [Dataset("s3://hr", "salaries"), Dataset("s3://hr2", "a")]
    event = redacted(plan(exclude_datasets=["s3://hr/.*"]), run={"airflow": facet}, inputs=inputs)
    assert [dataset["namespace"] for dataset in event["inputs"]] == ["s3://hr2"]
    assert event["run"]["facets"]["airflow"] == {
        "dag": {"timetable": {"asset_condition": {"objects": assets[1:]}}},
        "task": {"inlets": str(assets[1:]), "outlets": "[]"},
    }


@pytest.mark.parametrize(
    "pattern", [r".*/db\.public\.salaries", r".*\.salaries", "postgres://h/db.public.salaries"]
)
def test_a_text_with_a_tables_bare_name_goes_though_the_event_does_not_list_the_table(pattern):
    excluding = plan(exclude_datasets=[pattern])
    assert error(excluding, 'relation "salaries" is locked')["message"] == "[redacted]"
    assert error(excluding, "salaries_2 or staff")["message"] == "salaries_2 or staff"


@pytest.mark.parametrize("text", ["no SALARIES", str(["a\nsalaries"]), "表salaries不存在", "read 工资表的行"])
def test_a_text_that_names_an_excluded_input_goes_whole(text):
    def sent(policy):
        inputs = [Dataset("db", "hr.salaries"), Dataset("db", "hr.工资表")]
        return redacted(policy, {"acme": {"note": text}}, inputs=inputs)["run"]["facets"]["acme"]

    assert (sent(plan(exclude_datasets=["db/.*"])), sent(plan(exclude_datasets=["other/.*"]))) == (
        {},
        {"note": text},
    )


def test_a_dataset_goes_whose_alias_is_excluded():
    alias = {"symlinks": {"identifiers": [{"namespace": "hive", "name": "hr.salaries", "type": "TABLE"}]}}
    origins = [{"namespace": "s3://lake", "name": name, "field": "id"} for name in ("t/0931", "staff")]
    lineage = {"columnLineage": {"fields": {"id": {"inputFields": origins}}}}
    inputs = [Dataset("db", "pay", facets=lineage), Dataset("s3://lake", "t/0931", facets=alias)]
    run = {"errorMessage": {"message": "cannot read t/0931"}}
    event = redacted(plan(exclude_datasets=[r"hive/hr\.salaries"]), run, inputs=inputs)
    assert [dataset["name"] for dataset in event["inputs"]] == ["pay"]
    assert "0931" not in json.dumps(event) and "staff" in json.dumps(event)


def test_source_does_not_spell_out_the_regex_that_excludes_a_dataset():
    text = '@lineage_policy(exclude_datasets=["db/hr\\\\..*"])\ndef db(): ...'
    assert source(plan(exclude_datasets=[r"db/hr\..*"]), text) == "[redacted]"


def test_the_link_to_a_catalog_stays_beside_an_excluded_dataset_unless_it_names_that():
    links = {"metadataUri": "https://catalog/staff", "warehouseUri": "s3://lake/salaries"}
    inputs = [Dataset("db", "salaries"), Dataset("db", "staff", facets={"catalog": links})]
    (sent,) = redacted(plan(exclude_datasets=["db/salaries"]), inputs=inputs)["inputs"]
    assert sent["facets"]["catalog"] == {"metadataUri": "https://catalog/staff"}
