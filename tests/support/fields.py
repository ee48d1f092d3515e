"""Finds the fields of real events that the table covers only by a catch-all."""

from ol_authoring._fields import kinds, shapes
from ol_authoring._fields.event import EVENT

#: Attributes that only full task info shows, and for which `values` is right: settings and arguments.
PLAIN_ATTRIBUTES = set(
    """
    _PythonOperator__prepare_execution _cached_logger _dataset_events _init_bash_command_not_set
    _log_config_logger_name _needs_expansion _on_failure_fail_dagrun _output_processor accept_none
    allow_nested_operators append_env autocommit conn_id deps do_xcom_push exponential_backoff has_tolerance
    hook_params map_index_template mode never_fail on_execute_callback on_failure_callback on_retry_callback
    on_skipped_callback on_success_callback op_args op_kwargs output_encoding output_processor poke_interval
    pool pool_slots requires_result_fetch retry_on_failure return_last returns_dag_result
    show_return_value_in_logs silent_fail skip_on_exit_code soft_fail subprocess_hook table timeout until
    """.split()  # noqa: SIM905
)


def uncovered(events, table=EVENT):
    """The paths that are `unknown`, or `values` only because a task's attribute is not listed."""
    return sorted({path for event in events for path in _uncovered(event, table, "")})


def _uncovered(value, field, path):
    if field.is_free:
        return
    if field.role == "listed" and isinstance(value, str):
        value = shapes.parse_list(value)
    if isinstance(value, list):
        for item in value:
            yield from _uncovered(item, field, path)
    elif isinstance(value, dict):
        for key, part in value.items():
            if key in field.parts:
                yield from _uncovered(part, field.parts[key], f"{path}.{key}")
            elif field.rest and field.role != "task":  # its keys are the names of tasks or columns
                yield from _uncovered(part, field.rest, f"{path}.*")
            elif field.role != "task" or not (key in PLAIN_ATTRIBUTES or kinds.named(key)):
                yield f"{path}.{key}".removeprefix(".")
    elif (field.parts or field.rest) and not field.or_single:
        yield f"{path} (a single value where the table has an object)".removeprefix(".")


def assert_all_are_listed(events):
    assert events
    paths = uncovered(events)
    assert not paths, "ol_authoring/_fields covers these only by a catch-all:\n" + "\n".join(paths)
