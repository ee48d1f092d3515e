"""What must hold for the events of the marker DAGs, wherever they ran."""

import json

from ol_authoring.testing import Events
from tests.dags import markers


def as_events(events, dag_id):
    own = [event for event in events if event["job"]["name"].split(".")[0] == dag_id]
    return Events(own, dag_id, list(markers.build(dag_id).task_dict))


def assert_only_these_are_gone(events, gone):
    for marker in markers.CONTROLS:
        if marker in gone:
            assert events.find(marker) == []
        else:
            assert events.find(marker), f"{marker} should have stayed"


def assert_valid_and_paired(events):
    """Each event has what the specification requires, and each run that starts also ends."""
    ended = {event["run"]["runId"] for event in events if event["eventType"] in ("COMPLETE", "FAIL")}
    assert {event["run"]["runId"] for event in events if event["eventType"] == "START"} <= ended
    for event in events:
        assert {"eventTime", "producer", "schemaURL"} <= set(event)
        holders = [event["run"], event["job"], *event["inputs"], *event["outputs"]]
        assert all(holder["namespace"] and holder["name"] for holder in holders[1:])
        for holder in holders:
            for name, facet in holder.get("facets", {}).items():
                required = {"_producer", "_schemaURL", *REQUIRED.get(name, ())}
                assert required <= set(facet), json.dumps(facet)
        for error in event["run"]["facets"].get("extractionError", {}).get("errors", ()):
            assert "errorMessage" in error


#: The fields that the OpenLineage specification requires in the facets that redaction rewrites.
REQUIRED = {
    "sql": ["query"],
    "sourceCode": ["language", "sourceCode"],
    "errorMessage": ["message", "programmingLanguage"],
    "extractionError": ["totalTasks", "failedTasks", "errors"],
    "columnLineage": ["fields"],
    "parent": ["run", "job"],
}


def assert_sql_lineage_survives(events, dag_id):
    done = events.for_task("sql")[-1]
    assert done["eventType"] == "COMPLETE"
    assert any(dataset["name"].endswith(f"{dag_id}_a") for dataset in done["inputs"] + done["outputs"])
    (target,) = (dataset for dataset in done["outputs"] if dataset["name"].endswith(f"{dag_id}_b"))
    (origin,) = target["facets"]["columnLineage"]["fields"]["id"]["inputFields"]
    assert origin["name"].endswith(f"{dag_id}_a")
