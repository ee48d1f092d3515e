"""The facets that other providers and dbt add.

The Google provider has its own, and Cosmos passes on those of dbt. The common-sql, Snowflake, Databricks,
dbt Cloud and Amazon providers use the specification's.
"""

from __future__ import annotations

from ol_authoring._fields import standard
from ol_authoring._fields.field import (
    COLUMN,
    LINEAGE,
    LINK,
    NAME,
    TIME,
    VALUES,
    each,
    facet,
    free,
    holding,
    of,
    required,
    required_text,
)

_SETTING = of("values")
#: The job as BigQuery describes it: parameters, plan, errors, labels, descriptions, URLs, and who ran it.
_BIGQUERY = facet(
    "billedBytes",
    cached=required(LINEAGE),
    properties=of("docs", "errors", "links", "people", "sql", "values", text="run", role="document"),
)

OF_RUNS = {
    "bigQueryJob": _BIGQUERY,
    "cloudStorageTransferRun": facet(
        "jobName operationName status startTime endTime",
        **each("wait timeout deferrable deleteJobAfterCompletion", _SETTING),
    ),
    "dataFusionRun": facet("runId", runtimeArgs=VALUES),
    "dbt_run": facet(
        "project_name project_version dbt_runtime pre_parse",
        invocation_id=required_text(),
        **each("profile_name account_id full_refresh write_json", _SETTING),
    ),
    "dbt_version": facet(version=required_text()),
    "olAuthoring_receipt": facet("version rules withheld masks trimmed"),
}

OF_JOBS = {
    "cloudStorageTransferJob": facet(
        "jobName status",
        description=of("docs", text="run"),
        **each("projectId sourceBucket sourcePath targetBucket targetPath", VALUES),
        **each("objectConditions transferOptions schedule", VALUES),
    ),
    "dbt_node": facet(
        "test_type",
        **each("database schema alias unique_id tested_node_unique_id", NAME),
        original_file_path=of("links", text="names"),
    ),
}

_INCREMENTAL = holding(
    "strategy on_schema_change batch_size lookback full_refresh",
    **each("unique_key event_time", COLUMN),
    begin=TIME,
    incremental_predicates=free("sql", role="expression"),
    partition_by=holding("data_type granularity", **each("field columns", COLUMN)),
)

OF_DATASETS = {
    "dbt_exposures": facet(
        exposures=holding("type", **each("unique_id name", required_text(NAME)), url=LINK)
    ),
    "dbt_model": facet(
        config=holding("materialized access", **each("owner group", of("people")), incremental=_INCREMENTAL)
    ),
    "symlink": standard.OF_DATASETS["symlinks"],  # as the Google and Amazon providers spell it
}
