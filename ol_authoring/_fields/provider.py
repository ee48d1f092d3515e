"""The facets of Airflow's OpenLineage provider, and those that other providers and dbt add.

The Google provider has its own, and Cosmos passes on those of dbt. The common-sql, Snowflake, Databricks,
dbt Cloud and Amazon providers use the specification's.
"""

from dataclasses import replace

from ol_authoring._fields import shapes, standard
from ol_authoring._fields.field import (
    COLUMN,
    DATASET_NAME,
    LINEAGE,
    LINK,
    NAME,
    TIME,
    URI,
    VALUES,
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
_NEEDED_TIME = required(LINEAGE, "1970-01-01T00:00:00+00:00")
_IDS = of("lineage", role="ids")
#: Arguments that name tasks and DAGs are templates.
_GIVEN_IDS = only_if(shapes.is_ids, "id", _IDS, VALUES)
_PEOPLE = free("people", text="fixed")
_LABEL = of("docs", text="code")
_NOTE = of("docs", text="run")
#: An argument of every operator, which Airflow does not render.
_SETTING = free("values", text="code")
#: A timetable can give its own description as its summary.
_SCHEDULE = only_if(shapes.is_schedule, "schedule", LINEAGE, _LABEL)
#: A check puts these into its statement as they are.
_CHECKED = name_or(free("sql", "values", role="expression"), VALUES)

#: An asset that has no name of its own is named by its URI.
_ASSET = acting_as(
    "dataset",
    holding("__type type group", uri=URI, name=DATASET_NAME, source_alias=NAME, extra=_SETTING),
)
_ASSET.parts.update(objects=_ASSET, watchers=_SETTING, access_control=_PEOPLE)
#: The provider lists the asset events that a task has emitted among its outlets.
_ASSET.otherwise = Otherwise(
    shapes.has("type", "asset_event", "asset_event_from_alias"),
    replace(_ASSET, parts={**_ASSET.parts, "extra": VALUES}),
    "if an asset event",
)

_DURATION = replace(
    holding(
        "years months days leapdays hours minutes seconds microseconds "
        "year month day weekday hour minute second microsecond"
    ),
    or_single=True,
)
_TIMETABLE = holding(
    "__type timezone restrict_to_events run_offset batch_asset_events",
    **each("expression expressions", _SCHEDULE),
    event_dates=TIME,
    key_format=only_if(shapes.is_time_format, "format of a time", LINEAGE, _SETTING),
    **each("delta interval run_immediately", _DURATION),
    **each("asset_condition dataset_condition", _ASSET),
    **each("description _summary", _LABEL),
    **each("default_partition_mapper partition_mapper_config", _SETTING),
)
_TIMETABLE.parts.update(each("timetable __var", _TIMETABLE))

_DAG = holding(
    dag_id=required_text(),
    start_date=_NEEDED_TIME,
    description=_LABEL,
    fileloc=of("links"),
    tags=of("tags"),
    timetable=_TIMETABLE,
    owner=_PEOPLE,
    owner_links=free("people", "links", text="fixed"),
    **each("schedule_interval timetable_summary", _SCHEDULE),
)

_ALERT = holding(
    "deadline_time missed",
    **each("name description", _LABEL),
    **each("reference interval callback_def", _SETTING),
)
_DAG_RUN = holding(
    "clear_number duration end_date execution_date external_trigger logical_date run_after start_date "
    "triggered_by dag_bundle_version dag_version_id dag_version_number",
    dag_id=required_text(),
    run_id=required_text(run_id()),
    run_type=_NEEDED,
    **each("data_interval_start data_interval_end", _NEEDED_TIME),
    conf=free("conf", text="code"),
    note=_NOTE,
    partition_key=VALUES,
    partition_date=of("values"),
    dag_bundle_name=of("links"),
    dag_version_data=free("links", "values", text="fixed"),
    **each("dag_team_name triggering_user_name", _PEOPLE),
    deadlines=holding(alerts=_ALERT),
)

_TASK_INSTANCE = holding(
    "duration map_index queued_dttm dag_bundle_version",
    try_number=required(LINEAGE, 0),
    pool=required_text(of("values")),
    rendered_map_index=VALUES,
    note=_NOTE,
    log_url=of("links", role="document"),
    dag_bundle_name=of("links"),
)

_GROUP = holding(
    "prefix_group_id",
    group_id=required_text(),
    tooltip=_LABEL,
    **each("upstream_group_ids upstream_task_ids downstream_group_ids downstream_task_ids", _IDS),
)
_TASK = replace(
    holding(
        "operator_class operator_class_path operator_provider_version mapped is_setup is_teardown "
        "trigger_rule",
        **each("start_date end_date", TIME),
        task_id=required_text(),
        task_group=_GROUP,
        **each("upstream_task_ids downstream_task_ids", _IDS),
        **each("inlets outlets", acting_as("listed", _ASSET)),
        **each("inlets_list outlets_list", _ASSET),
        **each(
            "depends_on_past ignore_first_depends_on_past wait_for_downstream "
            "wait_for_past_depends_before_skipping pool_slots skip_on_exit_code "
            "deferrable execution_timeout max_active_tis_per_dag max_active_tis_per_dagrun max_retry_delay "
            "multiple_outputs priority_weight queue retries retry_exponential_backoff sla weight_rule",
            free("values", text="fixed"),
        ),
        executor_config=_SETTING,
        **each("owner run_as_user", _PEOPLE),
        # Operators that start other DAGs, wait for them, or branch.
        **each("trigger_dag_id external_dag_id", only_if(shapes.is_ids, "id", LINEAGE, VALUES)),
        **each("logical_date execution_date external_dates_filter", TIME),
        **each("external_task_id external_task_ids external_task_group_id", _GIVEN_IDS),
        **each("follow_task_ids_if_true follow_task_ids_if_false follow_branch", _GIVEN_IDS),
        trigger_run_id=run_id("run", "conf"),
        note=_NOTE,
        **each("hitl_summary hitl_summary_extra", free("docs", "people", "values")),
        **each("subject body", free("docs", "values")),
        # SQL operators. A check writes what it measured into its own arguments.
        **each("database table_name_with_schema column_names tol ratio_formula ignore_zero", VALUES),
        parameters=free("sql", "values"),
        **each("preoperator postoperator", free("sql", "values", role="statement")),
        **each("pass_value min_threshold max_threshold", free("errors", "values")),
        **each("table date_filter_column", _CHECKED),
        **each("column_mapping checks check_results metrics_thresholds", free("errors", "sql", "values")),
        # Full task info adds these, and all that is not listed.
        email=free("people", "values"),
        **each("email_on_failure email_on_retry", free("people", "values", text="fixed")),
        **each(
            "task_display_name _task_display_name _task_display_property_value label",
            free("docs", "values", text="code"),
        ),
        **each("arguments script code", free("source", "values")),
    ),
    role="task",
    rest=VALUES,
)

_EDGES = mapping(holding(label=_LABEL), "by id")
_NODE = holding(
    "operator task_group parent_group emits_ol_events is_setup is_teardown ui_color ui_fgcolor",
    ui_label=_LABEL,
    downstream_task_ids=_IDS,
    **each("downstream_task_edges downstream_group_edges", _EDGES),
)
_TREE = mapping(LINEAGE, "by id")
_TREE.rest = _TREE

_RUN_INFO = {"dag": required(_DAG), "dagRun": required(_DAG_RUN)}
_OPERATOR = holding("type", name=required_text(), properties=required(_TASK))

OF_RUNS = {
    "airflow": facet(
        **_RUN_INFO, task=required(_TASK), taskInstance=required(_TASK_INSTANCE), taskUuid=required_text()
    ),
    "airflowDagRun": facet(**_RUN_INFO),
    "airflowState": facet(
        dagRunState=required_text(),
        tasksState=required(mapping(LINEAGE, "by instance"), {}),
        tasksDuration=required(mapping(LINEAGE, "by instance"), {}),
    ),
    "airflow_mappedTask": facet(mapIndex=_NEEDED, operatorClass=required_text()),
    "debug": facet(packages=required(mapping(LINEAGE), {})),
    # An older copy of the task's arguments. All lineage in it is in the `airflow` facet too.
    "unknownSourceAttribute": whole("values", facet(unknownItems=required(_OPERATOR, []))),
}
OF_JOBS = {
    "airflow": facet(
        taskTree=required(_TREE, {}), **each("tasks taskGroups", required(mapping(_NODE, "by id"), {}))
    ),
}


_VENDOR_SETTING = of("values")
#: The job as BigQuery describes it: parameters, plan, errors, labels, descriptions, URLs, and who ran it.
_BIGQUERY = facet(
    "billedBytes",
    cached=required(LINEAGE),
    properties=of("docs", "errors", "links", "people", "sql", "values", text="run", role="document"),
)

VENDOR_RUN_FACETS = {
    "bigQueryJob": _BIGQUERY,
    "cloudStorageTransferRun": facet(
        "jobName operationName status startTime endTime",
        **each("wait timeout deferrable deleteJobAfterCompletion", _VENDOR_SETTING),
    ),
    "dataFusionRun": facet("runId", runtimeArgs=VALUES),
    "dbt_run": facet(
        "project_name project_version dbt_runtime pre_parse",
        invocation_id=required_text(),
        **each("profile_name account_id full_refresh write_json", _VENDOR_SETTING),
    ),
    "dbt_version": facet(version=required_text()),
    "olAuthoring_receipt": facet("version rules withheld masks trimmed"),
}

VENDOR_JOB_FACETS = {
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

VENDOR_DATASET_FACETS = {
    "dbt_exposures": facet(
        exposures=holding("type", **each("unique_id name", required_text(NAME)), url=LINK)
    ),
    "dbt_model": facet(
        config=holding("materialized access", **each("owner group", of("people")), incremental=_INCREMENTAL)
    ),
    "symlink": standard.OF_DATASETS["symlinks"],  # as the Google and Amazon providers spell it
}
