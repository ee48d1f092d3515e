"""`max_event_bytes`: what goes, in which order, and what the log is told."""

import json

import pytest
from openlineage.client import facet_v2 as facets
from openlineage.client.event_v2 import Dataset

from ol_authoring import redact
from tests.support.redaction import plan, redacted, warnings_for

pytestmark = pytest.mark.once


def parts():
    """The SQL is larger than the error, and each part of the lineage is larger than both."""
    columns = facets.column_lineage_dataset
    names = [f"column_{number}" for number in range(300)]
    origins = {name: columns.Fields([columns.InputField("db", "staff", name)]) for name in names}
    described = {
        "schema": facets.schema_dataset.SchemaDatasetFacet(
            [facets.schema_dataset.SchemaDatasetFacetFields(name, "in_schema") for name in names]
        ),
        "columnLineage": columns.ColumnLineageDatasetFacet(origins),
    }
    return {
        "run": {"errorMessage": facets.error_message_run.ErrorMessageRunFacet("in_error " * 300, "python")},
        "job": {
            "sql": facets.sql_job.SQLJobFacet("SELECT 'in_sql 工资' " * 300),
            "airflow": {"tasks": {f"in_graph_{number}": {"operator": "a"} for number in range(300)}},
        },
        "inputs": [Dataset("db", "pay", facets=described)],
    }


ORDER = ["in_sql", "in_error", "in_graph", "in_schema", "inputFields"]


def sent(limit):
    return json.dumps(redacted(plan(max_event_bytes=limit), **parts()))


def test_an_event_that_fits_exactly_is_untouched():
    whole = sent(None)
    assert sent(len(whole)) == whole
    assert warnings_for(plan(max_event_bytes=len(whole)), **parts()) == []


def test_the_largest_content_goes_first_then_the_graph_then_schemas_then_column_lineage():
    whole = json.loads(sent(None))
    job, run, dataset = whole["job"]["facets"], whole["run"]["facets"], whole["inputs"][0]["facets"]
    going = [
        (job, "sql"),
        (run, "errorMessage"),
        (job["airflow"], "tasks"),
        *((dataset, key) for key in ("schema", "columnLineage")),
    ]
    for count, (holder, key) in enumerate(going, 1):
        del holder[key]
        limit = len(json.dumps(whole)) + 100
        text = sent(limit)
        assert len(text) <= limit
        assert [part for part in ORDER if part in text] == ORDER[count:]
    assert [dataset["name"] for dataset in json.loads(text)["inputs"]] == ["pay"]


def table(name, width):
    names = [f"column_{number}" for number in range(width)]
    origins = [
        {"namespace": "postgres://db:5432", "name": f"hr.public.staff_{n}", "field": "id"} for n in range(6)
    ]
    described = {
        "schema": {"fields": [{"name": name, "type": "text"} for name in names]},
        "columnLineage": {"fields": {name: {"inputFields": origins} for name in names}},
    }
    return {"namespace": "db", "name": name, "facets": described}


def test_only_as_much_goes_as_must():
    small, large = table("small", 5), table("large", 1000)
    event = {
        "job": {"namespace": "a", "name": "b", "facets": {"sql": {"query": "SELECT 1"}}},
        "outputs": [small, large],
    }
    fitted = redact(event, {"max_event_bytes": 300_000})
    assert len(json.dumps(event)) > 500_000
    del large["facets"]["columnLineage"]
    assert fitted == event


def test_of_many_facets_about_as_many_stay_as_fit():
    many = {f"facet_{number}": {"text": "x" * 1000} for number in range(2000)}
    fitted = redact({"job": {"namespace": "a", "name": "b", "facets": many}}, {"max_event_bytes": 300_000})
    assert 297_000 < len(json.dumps(fitted)) <= 300_000


def test_the_warning_says_what_went_and_quotes_nothing():
    limit = len(sent(None)) - 1
    (warning,) = warnings_for(plan(max_event_bytes=limit), **parts())
    assert warning == (
        f"the event has {limit + 1:,} bytes, and max_event_bytes is {limit:,}. "
        f"It is sent with {len(sent(limit)):,}, without job.facets.sql."
    )


def test_an_event_that_cannot_fit_is_sent_with_its_datasets():
    inputs = [Dataset("db", f"table_{number}") for number in range(100)]
    assert len(redacted(plan(max_event_bytes=1000), inputs=inputs)["inputs"]) == 100
    (warning,) = warnings_for(plan(max_event_bytes=1000), inputs=inputs)
    assert warning.endswith("is sent although it is too large.")


def test_the_size_counts_after_masks_and_renames():
    job = {"sql": facets.sql_job.SQLJobFacet(f"SELECT '{'x' * 5000}'")}
    event = redacted(plan(max_event_bytes=2000, mask=["sql_literals"]), job=job)
    assert event["job"]["facets"]["sql"]["query"] == "SELECT ?"
