"""What a catalog would say about events: by the provider's schemas, the specification, and Data.Rentgen."""

import json
import subprocess
from functools import cache
from importlib.resources import files

from jsonschema import Draft202012Validator
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from tests.support.home import ROOT

SCHEMAS = {
    ("run", "airflow"): "AirflowRunFacet",
    ("run", "airflowDagRun"): "AirflowDagRunFacet",
    ("run", "airflowState"): "AirflowStateRunFacet",
    ("run", "debug"): "AirflowDebugRunFacet",
    ("job", "airflow"): "AirflowJobFacet",
}
#: What the OpenLineage specification requires of the facets that redaction can take fields from.
REQUIRED = {
    "sql": ["query"],
    "sourceCode": ["language", "sourceCode"],
    "sourceCodeLocation": ["type", "url"],
    "documentation": ["description"],
    "errorMessage": ["message", "programmingLanguage"],
    "extractionError": ["totalTasks", "failedTasks", "errors"],
    "columnLineage": ["fields"],
    "parent": ["run", "job"],
    "storage": ["storageLayer"],
    "test": ["tests"],
}
#: The provider's schemas refer to the specification's base facet, which no installed package holds.
_BASE = {"type": "object", "required": ["_producer", "_schemaURL"]}
_SPECIFICATION = Registry().with_resource(
    "https://openlineage.io/spec/2-0-2/OpenLineage.json",
    DRAFT202012.create_resource({"$defs": {"RunFacet": _BASE, "JobFacet": _BASE}}),
)


@cache
def _validator(name):
    schema = json.loads((files("airflow.providers.openlineage.facets") / f"{name}.json").read_text())
    return Draft202012Validator(
        {**schema, "properties": {}, "$ref": f"#/$defs/{name}"}, registry=_SPECIFICATION
    )


def violations(events):
    """The stock provider's own events have some, so compare the result with that of a twin."""
    return {violation for event in events for violation in _violations(event)}


def _violations(event):
    yield from (f"no {name}" for name in ("eventTime", "producer", "schemaURL") if name not in event)
    for (holder, key), name in SCHEMAS.items():
        if (facet := event[holder].get("facets", {}).get(key)) is not None:
            for error in _validator(name).iter_errors(facet):
                cause = error.message if error.validator == "required" else error.validator
                yield f"{name}: {'.'.join(map(str, error.absolute_schema_path))}: {cause}"
    for holder in (event["run"], event["job"], *event["inputs"], *event["outputs"]):
        if "runId" not in holder and not (holder.get("namespace") and holder.get("name")):
            yield "a job or dataset has no name"
        for key, facet in holder.get("facets", {}).items():
            needed = (*_BASE["required"], *REQUIRED.get(key, ()))
            yield from (f"{key} has no {name}" for name in needed if name not in facet)
    for error in event["run"].get("facets", {}).get("extractionError", {}).get("errors", ()):
        if "errorMessage" not in error:
            yield "an extraction error has no message"


_PARSE = """
import json, sys
from data_rentgen.openlineage.run_event import OpenLineageRunEvent
from pydantic import ValidationError

def refusal(event):
    try:
        OpenLineageRunEvent.model_validate(event)
    except ValidationError as error:
        return str(error)

json.dump([refusal(event) for event in json.load(sys.stdin)], sys.stdout)
"""


def refusals(events):
    """For each event, why Data.Rentgen's own model refuses it, or None. It has an environment of its own."""
    python = ROOT / ".venvs/catalog/bin/python"
    assert python.exists(), "run `make test-all`, which installs Data.Rentgen"
    done = subprocess.run(
        [python, "-c", _PARSE], input=json.dumps(events), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)
