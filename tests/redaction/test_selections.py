"""Kinds and paths: `include_only`, `exclude_fields` and `exclude_facets`."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openlineage.client.event_v2 import Dataset

from ol_authoring._fields.event import EVENT
from ol_authoring._redaction.plan import NOTHING
from tests.support.redaction import RUN_ID, plan, redact, redacted, run_facets, task_info

TASK = "run.facets.airflow.task"
ARGUMENTS = {"task_id": "t", "owner": "ann", "op_kwargs": {"day": "mon", "key": "k", "sql": "frob"}}


def test_at_the_defaults_there_is_nothing_to_redact():
    assert (
        plan({"sql": "SELECT 1"}, hook_lineage=False, include_only=["everything"], exclude_fields=[]).plan
        == NOTHING
    )


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ({"include_only": []}, {}),
        ({"include_only": ["people"]}, {"owner": "ann"}),
        ({"include_only": ["values"]}, {"op_kwargs": {"day": "mon", "key": "k"}}),
        ({"include_only": ["values", "sql"]}, {"op_kwargs": ARGUMENTS["op_kwargs"]}),
        ({"include_only": [f"{TASK}.op_kwargs.day"]}, {"op_kwargs": {"day": "mon"}}),
        ({"include_only": ["run.facets.*.task.owner"]}, {"owner": "ann"}),
        (
            {"include_only": [f"{TASK}.op_kwargs"], "include_sql": False},
            {"op_kwargs": {"day": "mon", "key": "k"}},
        ),
        ({"include_only": ["people"], "exclude_fields": [f"{TASK}.owner"]}, {}),
        ({"exclude_fields": ["values"]}, {"owner": "ann"}),
        ({"exclude_fields": ["people", f"{TASK}.*.key", "sql"]}, {"op_kwargs": {"day": "mon"}}),
    ],
    ids=str,
)
def test_a_field_leaves_only_if_every_control_lets_it(policy, expected):
    assert task_info(plan(**policy), **ARGUMENTS) == {"task_id": "t", **expected}


def test_a_path_to_an_attribute_covers_the_providers_copies():
    run = {
        "airflow": {"task": ARGUMENTS, "dag": {"dag_id": "d", "owner": "ann"}},
        "unknownSourceAttribute": {"unknownItems": [{"name": "Op", "properties": ARGUMENTS}]},
    }
    job = {"ownership": {"owners": [{"name": "ann"}]}}
    assert json.dumps(redacted(plan(), run, job)).count('"ann"') == 4
    sent = json.dumps(redacted(plan(exclude_fields=[f"{TASK}.owner"]), run, job))
    assert '"ann"' not in sent
    assert sent.count('"mon"') == 2


def test_a_path_lets_a_vendors_facet_or_a_part_of_it_through_the_allow_list():
    envelope = {"_producer": "p", "_schemaURL": "s"}
    facets = {"acme": {**envelope, "cost": 3, "token": "t"}, "other": {**envelope, "cost": 4}}
    assert run_facets(plan(include_only=["run.facets.acme"]), **facets) == {"acme": facets["acme"]}
    assert run_facets(plan(include_only=["run.facets.acme.cost"]), **facets) == {
        "acme": {**envelope, "cost": 3}
    }


@pytest.mark.parametrize(
    "policy", [{"exclude_facets": ["schema"]}, {"exclude_fields": ["inputs.facets.schema"]}]
)
def test_dataset_facets_can_be_excluded(policy):
    dataset = Dataset("db", "t", facets={"schema": {"fields": []}, "storage": {"storageLayer": "iceberg"}})
    assert list(redacted(plan(**policy), inputs=[dataset])["inputs"][0]["facets"]) == ["storage"]


def test_a_required_field_gets_a_stand_in_of_its_type_or_its_facet_goes():
    info = {"dagRun": {"run_id": "for Zoe", "logical_date": "2026-01-01"}, "taskInstance": {"try_number": 2}}
    excluded = [
        "links",
        "run.facets.airflow.taskInstance.try_number",
        "run.facets.nominalTime.nominalStartTime",
    ]
    sent = run_facets(plan(exclude_fields=excluded), airflow=info, nominalTime={"nominalStartTime": "2026"})
    assert sent == {
        "airflow": {
            "dagRun": {"run_id": "withheld__2026-01-01", "logical_date": "2026-01-01"},
            "taskInstance": {"try_number": 0},
        }
    }


@pytest.mark.parametrize(
    ("run_id", "stays"),
    [
        ("scheduled__2026-01-01T00:00:00+00:00", True),
        ("manual__2026-01-01T10:20:30.123456+00:00_aB3dE6g8", True),
        ("manual__2026-01-01T10:20:30+00:00 for Zoe", False),
        ("manual__zoe", False),
    ],
)
def test_only_a_run_id_that_airflow_generated_is_lineage(run_id, stays):
    sent = run_facets(plan(include_only=[]), airflow={"dagRun": {"run_id": run_id}})
    assert (sent["airflow"]["dagRun"]["run_id"] == run_id) == stays


ORIGIN = {"namespace": "db", "name": "staff", "field": "id", "transformations": [{"type": "DIRECT"}]}
LINEAGE_ALONE = {
    "eventType": "COMPLETE",
    "eventTime": "2026-01-01T00:00:00Z",
    "run": {
        "runId": RUN_ID,
        "facets": {
            "airflow": {
                "dag": {"dag_id": "d", "timetable": {"expression": "@daily"}},
                "dagRun": {"run_type": "manual"},
                "task": {"task_id": "t", "task_group": {"group_id": "g"}},
                "taskInstance": {"try_number": 1},
            },
            "parent": {"run": {"runId": RUN_ID, "facets": {}}, "job": {"namespace": "n", "name": "d"}},
            "test": {"tests": [{"name": "check", "status": "pass"}]},
        },
    },
    "job": {"namespace": "n", "name": "d.t", "facets": {"airflow": {"tasks": {"t": {"operator": "Op"}}}}},
    "inputs": [{"namespace": "db", "name": "staff", "facets": {}, "inputFacets": {}}],
    "outputs": [
        {
            "namespace": "db",
            "name": "pay",
            "facets": {
                "schema": {"fields": [{"name": "id", "type": "int"}]},
                "columnLineage": {"fields": {"id": {"inputFields": [ORIGIN]}}},
            },
            "outputFacets": {"outputStatistics": {"rowCount": 3}},
        }
    ],
}


def objects_in(node, field=EVENT):
    """Each object that has named fields, as opposed to one whose keys are columns or tasks."""
    if isinstance(node, list):
        for item in node:
            yield from objects_in(item, field)
    elif isinstance(node, dict):
        if field.parts or not field.rest:
            yield node, field
        for key, value in node.items():
            yield from objects_in(value, field.entry_for(key))


#: Keys that mean something at other places are the likeliest to be let through.
keys = st.text(max_size=6) | st.sampled_from(
    [
        "name",
        "namespace",
        "facets",
        "fields",
        "schema",
        "runId",
        "type",
        "task_id",
        "_producer",
        "_deleted",
        "*",
    ]
)
contents = st.recursive(
    st.sampled_from(["secret", 4711, 0.5, True, "", "['secret']"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, max_examples=400, deadline=None)
@given(st.data())
def test_whatever_is_added_to_an_event_the_allow_list_sends_none_of_it(data):
    event = copy.deepcopy(LINEAGE_ALONE)
    places = list(objects_in(event))
    for index, key, content in data.draw(
        st.lists(st.tuples(st.integers(0, len(places) - 1), keys, contents), min_size=1, max_size=6)
    ):
        node, field = places[index]
        if key not in field.parts:
            node[key] = content
    before = copy.deepcopy(event)
    assert redact(event, plan(include_only=["lineage"])) == LINEAGE_ALONE
    assert event == before


@pytest.mark.parametrize("name", ["operator_class", "task_group", "inlets", "upstream_task_ids"])
def test_a_listed_field_of_another_shape_than_the_table_knows_is_unknown(name):
    sent = task_info(plan(include_only=["lineage"]), **{name: {"new": "secret"}})
    assert "secret" not in json.dumps(sent)


def test_the_stand_in_of_a_run_id_has_no_date_that_a_path_excludes():
    excluded = plan(exclude_fields=["links", "run.facets.airflow.dagRun.logical_date"])
    sent = run_facets(excluded, airflow={"dagRun": {"run_id": "for Zoe", "logical_date": "2026-01-01"}})
    assert sent["airflow"]["dagRun"] == {"run_id": "withheld__"}


def test_the_link_of_an_owner_goes_with_links():
    info = {"dag": {"owner": "ann", "owner_links": {"ann": "https://people.example/ann"}}}
    assert run_facets(plan(exclude_fields=["links"]), airflow=info) == {"airflow": {"dag": {"owner": "ann"}}}


def test_an_entry_of_the_lineage_facet_goes_with_its_required_type():
    job = {"lineage": {"entries": [{"namespace": "db", "name": "pay", "type": "DATASET"}]}}
    sent = redacted(plan(exclude_fields=["job.facets.lineage.entries.type"]), job=job)
    assert sent["job"]["facets"] == {"lineage": {"entries": []}}
