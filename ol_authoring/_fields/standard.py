"""The facets of the OpenLineage specification."""

from dataclasses import replace

from ol_authoring._fields import shapes
from ol_authoring._fields.field import (
    COLUMN,
    DATASET_NAME,
    ENVELOPE,
    EXPRESSION,
    LINEAGE,
    LINK,
    NAME,
    URI,
    VALUES,
    Field,
    Otherwise,
    acting_as,
    each,
    facet,
    free,
    holding,
    mapping,
    name_or,
    of,
    only_if,
    required,
    required_text,
    run_id,
    whole,
)

_NEEDED = required(LINEAGE)
_DOCS = of("docs", text="run")
_VALUE = of("values", text="run")
_NAMESPACE = required(URI)
_CODE = required_text(of("source", text="copy"))
_STATEMENT = of("sql", text="copy", role="statement")
#: Extractors also put one of these two where a column's SQL would stand.
_COLUMN_SQL = only_if({"", "identical"}.__contains__, "placeholder", LINEAGE, EXPRESSION)
_TRANSFORMATIONS = holding("subtype masking", type=_NEEDED, description=_COLUMN_SQL)

#: Filled in by `event.py`, as a parent's run and job have facets too.
RUN_FACETS = acting_as("facets", holding())
JOB_FACETS = acting_as("facets", holding())


def dataset(lineage: str = "", /, **parts: Field) -> Field:
    name = required(DATASET_NAME)
    return acting_as("dataset", holding(lineage, namespace=_NAMESPACE, name=name, **parts))


_RUN = holding(runId=_NEEDED, facets=RUN_FACETS)
_JOB = holding(namespace=_NAMESPACE, name=_NEEDED, facets=JOB_FACETS)
RUN, JOB = required(_RUN), required(_JOB)

_DOCUMENTATION = whole("docs", facet("contentType", description=required(of("docs", text="copy"))))
_OWNERSHIP = whole("people", facet(owners=holding("type", name=required(of("people", text="copy")))))
_TAG = holding("source field", **each("key value", required(of("tags", text="copy"))))
_TAG.otherwise = Otherwise(
    shapes.has("source", "AIRFLOW", "OPENLINEAGE_CLIENT"),
    holding("source field", **each("key value", required(of("tags")))),
    "if it is a DAG's or the client's own",
)
_TAGS = whole("tags", facet(tags=_TAG))

#: A check puts what it is given into its statement, so a table can be a subquery.
_CHECKED = name_or(EXPRESSION, NAME)
_CLAUSE = free("errors", "sql", "values")
_ARGUMENT = free("errors", "values")
#: The operators put thresholds, measured values and bound parameters here, and dbt a test's arguments.
_CHECK_PARAMS = holding(
    tested_column=COLUMN,
    tested_table=_CHECKED,
    **each("column_name combination_of_columns date_filter_column field", name_or(_CLAUSE, _ARGUMENT)),
    **each("expression condition row_condition from_condition to_condition", _CLAUSE),
)
_CHECK = {
    "description": _DOCS,
    "expected": free("errors"),
    "actual": free("errors", "values"),
    # A statement, but an interval check gives its formula with the measured values filled in.
    "content": of("errors", "sql", "values", text="copy", role="statement"),
    "params": replace(_CHECK_PARAMS, rest=_ARGUMENT),
}

_ASSET_EVENT = holding(
    "asset_event_id asset_id",
    asset_uri=URI,
    asset_event_extra=VALUES,
    partition_key=VALUES,
    dag_run_id=run_id("run"),
)
_DEPENDENCY = holding(
    "dependency_type sequence_trigger_rule status_trigger_rule",
    job=JOB,
    run=_RUN,
    airflow=holding(asset_events=acting_as("dataset", _ASSET_EVENT)),
)

_PARSER_ERROR = holding(
    "taskNumber",
    errorMessage=required_text(of("errors", "sql", text="run")),
    stackTrace=of("errors", "sql", text="run", role="trace"),
    task=of("sql", text="copy", role="statement"),
    **dict.fromkeys(ENVELOPE, LINEAGE),  # the legacy client makes a facet of each error
)
_ERROR = facet(
    programmingLanguage=required_text(),
    message=required_text(of("errors", text="run", role="message")),
    stackTrace=of("errors", text="run", role="trace"),
)
_VARIABLE = holding(name=required(_VALUE), value=required_text(_VALUE))
_PARAMETER = holding(key=required(_VALUE), name=_VALUE, description=_DOCS, value=VALUES)

OF_RUNS = {
    "environmentVariables": whole("values", facet(environmentVariables=required(_VARIABLE, []))),
    "errorMessage": whole("errors", _ERROR),
    "executionParameters": whole("values", facet(parameters=_PARAMETER)),
    "externalQuery": facet(externalQueryId=required_text(), source=required_text(URI)),
    "extractionError": facet(**each("totalTasks failedTasks", _NEEDED), errors=required(_PARSER_ERROR, [])),
    "jobDependencies": facet(
        "trigger_rule", **each("upstream downstream", acting_as("dependency", _DEPENDENCY))
    ),
    "nominalTime": facet("nominalEndTime", nominalStartTime=_NEEDED),
    "parent": facet(run=RUN, job=JOB, root=holding(run=RUN, job=JOB)),
    "processing_engine": facet("openlineageAdapterVersion", name=required_text(), version=_NEEDED),
    "tags": _TAGS,
    "test": facet(
        tests=required(
            holding(
                "severity contentType", type=COLUMN, name=required_text(_CHECKED), status=_NEEDED, **_CHECK
            ),
            [],
        )
    ),
}


def _dataset_or_job(lineage: str, /, **parts: Field) -> Field:
    entry = dataset(lineage, type=_NEEDED, **parts)
    job = replace(entry, parts={**entry.parts, "name": _NEEDED})
    return replace(entry, otherwise=Otherwise(shapes.has("type", "JOB"), job, "if a job"))


_SOURCE = _dataset_or_job("field runId", transformations=_TRANSFORMATIONS)
_SOURCES = {"inputs": _SOURCE, "fields": mapping(holding(inputs=required(_SOURCE, [])))}

OF_JOBS = {
    "documentation": _DOCUMENTATION,
    "jobType": facet(
        "jobType",
        **each("processingType integration", _NEEDED),
        emissionPattern=holding("windowDuration", **each("eventTrigger eventContentMode", _NEEDED)),
    ),
    "lineage": facet(entries=required(_dataset_or_job("runId", **_SOURCES), [])),
    "ownership": _OWNERSHIP,
    "parent": facet(job=JOB, root=holding(job=JOB)),
    # The legacy client calls the code `source`.
    "sourceCode": whole("source", facet(language=required_text(), **each("sourceCode source", _CODE))),
    "sourceCodeLocation": whole(
        "links",
        facet(
            type=required_text(),
            url=required(LINK),
            repoUrl=LINK,
            **each("path version tag branch pullRequestNumber", of("links")),
        ),
    ),
    "sql": acting_as("statement", whole("sql", facet("dialect", query=required_text(_STATEMENT)))),
    "tags": _TAGS,
}

_TYPE = replace(LINEAGE, values_in=shapes.values_in_type)
_COLUMN = holding("ordinal_position", type=_TYPE, name=_NEEDED, description=_DOCS)
_COLUMN.parts["fields"] = _COLUMN
_ORIGIN = dataset(field=_NEEDED, transformations=_TRANSFORMATIONS)
_ORIGINS = holding(
    "transformationType", inputFields=required(_ORIGIN, []), transformationDescription=_COLUMN_SQL
)

_CONDITION = holding(
    **each("type operator comparison field", _NEEDED),
    value=required_text(VALUES),
    locations=required(_VALUE, []),
    partitions=required(holding(dimensions=required(VALUES, {}), identifier=VALUES), []),
)
_CONDITION.parts.update(each("left right", required(_CONDITION)))

_COUNTS = facet("rowCount size fileCount")
_COLUMN_METRICS = holding(
    "nullCount distinctCount count",
    **each("sum min max", _VALUE),
    quantiles=whole("values", mapping(_VALUE)),
)
_ASSERTION = holding(
    "severity status contentType",
    column=COLUMN,
    assertion=required_text(COLUMN),
    success=_NEEDED,
    name=_CHECKED,
    **_CHECK,
)
_ASSERTION.otherwise = Otherwise(
    shapes.is_named_after_arguments,
    replace(_ASSERTION, parts={**_ASSERTION.parts, "name": of("errors", "sql", "values")}),
    "if dbt has put its arguments into its name",
)

#: Integrations do not agree on which of a dataset's three holders a facet belongs in, so all share these.
OF_DATASETS = {
    "catalog": facet(
        "source",
        **each("framework type name", required_text()),
        **each("metadataUri warehouseUri", replace(LINK, text="names")),
        catalogProperties=VALUES,
    ),
    "columnLineage": facet(fields=required(mapping(_ORIGINS), {}), dataset=_ORIGIN),
    "dataQualityAssertions": facet(assertions=required(_ASSERTION, [])),
    "dataQualityMetrics": facet(
        "rowCount bytes fileCount lastUpdated captureDate",
        columnMetrics=required(mapping(_COLUMN_METRICS), {}),
    ),
    "dataSource": facet(**each("name uri", URI)),
    "datasetType": facet("subType", datasetType=_NEEDED),
    "documentation": _DOCUMENTATION,
    "hierarchy": facet(hierarchy=required(holding(**each("type name", _NEEDED)), [])),
    "inputStatistics": _COUNTS,
    "lifecycleStateChange": facet(lifecycleStateChange=_NEEDED, previousIdentifier=dataset()),
    "lineage": facet(**_SOURCES),
    "outputStatistics": _COUNTS,
    "ownership": _OWNERSHIP,
    "schema": facet(fields=required(_COLUMN, [])),
    "storage": facet("fileFormat", storageLayer=required_text()),
    "subset": whole("values", facet(**each("inputCondition outputCondition", required(_CONDITION)))),
    "symlinks": facet(identifiers=required(dataset(type=_NEEDED), [])),
    "tags": _TAGS,
    "version": facet(datasetVersion=required_text()),
}
