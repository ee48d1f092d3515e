"""The names of hidden tasks and excluded datasets."""

import pytest
from openlineage.client.event_v2 import Dataset

from ol_authoring._decisions.hidden import Hidden
from ol_authoring._redaction.event import Redaction
from ol_authoring._redaction.plan import Plan
from ol_authoring._redaction.withholding import Withholding
from tests.support.redaction import PlanAndFacts, error, plan, redacted, source, task_info

HIDING = PlanAndFacts(Plan(hidden=Hidden("d", frozenset({"load"}))))


def test_a_hidden_id_leaves_lists_and_text_and_similar_ids_stay():
    task = {"upstream_task_ids": "['load', 'g.load', 'load_2']", "text": "pull('load') d.load e.load reload"}
    assert task_info(HIDING, **task) == {
        "upstream_task_ids": "['g.load', 'load_2']",
        "text": "pull('[redacted]') [redacted] e.load reload",
    }


def test_prose_and_paths_that_use_the_word_of_a_hidden_id_stay():
    text = "Could not load /data/load/part-0 under this load"
    assert error(HIDING, text)["message"] == text
    assert error(HIDING, "No XCom from task load")["message"] == "No XCom from task [redacted]"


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
        "task": {"inlets": str(assets[1:]), "outlets": "[]", "key": "[redacted]"},
    }


@pytest.mark.parametrize(
    "pattern", [r".*/db\.public\.salaries", r".*\.salaries", "postgres://h/db.public.salaries"]
)
def test_a_tables_bare_name_is_masked_though_the_event_does_not_list_the_table(pattern):
    sent = error(
        plan(exclude_datasets=[pattern]), 'relation "salaries" is locked, unlike salaries_2 or staff'
    )
    assert sent["message"] == 'relation "[redacted]" is locked, unlike salaries_2 or staff'


@pytest.mark.parametrize("pattern", [r".*\.order", "db/.*"], ids=["by its ending", "as an input"])
def test_a_table_that_is_called_like_a_keyword_is_masked_only_where_it_is_the_table(pattern):
    def sent(query):
        job, inputs = {"sql": {"query": query}}, [Dataset("db", "shop.order")]
        return redacted(plan(exclude_datasets=[pattern]), job=job, inputs=inputs)["job"]["facets"]["sql"][
            "query"
        ]

    assert sent("SELECT a FROM staff ORDER BY a") == "SELECT a FROM staff ORDER BY a"
    assert sent('select a from "order" join shop.order join order order by a') == (
        'select a from "[redacted]" join [redacted] join [redacted] order by a'
    )
    assert sent("./export order") == "./export [redacted]"


def test_a_table_that_is_called_like_a_function_leaves_that_function():
    query = "SELECT a, date(b), CAST(c AS date) FROM staff, date"
    assert source(plan(exclude_datasets=[r".*\.date"]), query) == query.removesuffix("date") + "[redacted]"


def test_the_pass_before_the_adapter_and_the_last_one_together_do_what_one_pass_does():
    origins = [{"namespace": "db", "name": name, "field": "id"} for name in ("salaries", "staff")]
    facets = {"columnLineage": {"fields": {"id": {"inputFields": origins}}}}
    event = {"outputs": [{"namespace": "db", "name": "pay", "facets": facets}]}
    excluding = plan(exclude_datasets=["db/salaries"])
    redaction = Redaction(*excluding)
    sent = redaction.finish(redaction.begin(event))
    assert sent == Withholding(*excluding).apply(event)
    assert sent["outputs"][0]["facets"]["columnLineage"]["fields"]["id"]["inputFields"] == origins[1:]


def test_source_does_not_spell_out_the_regex_that_excludes_a_dataset():
    text = '@lineage_policy(exclude_datasets=["db/hr\\\\..*"])\ndef db(): ...'
    assert source(plan(exclude_datasets=[r"db/hr\..*"]), text) == text.replace(r"db/hr\\..*", "[redacted]")
