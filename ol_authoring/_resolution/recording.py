"""What is stored with a DAG: our record, and what the provider's own functions leave in `params`."""

import logging
from collections.abc import Container
from functools import lru_cache
from typing import Any, NamedTuple

from ol_authoring._authoring import layering, marks
from ol_authoring._compat import objects
from ol_authoring._compat.objects import DAG, Task
from ol_authoring._compat.patching import Function, Seam, around
from ol_authoring._compat.versions import PROVIDER, Release
from ol_authoring._core import controls as table
from ol_authoring._core import record
from ol_authoring._core.errors import Place
from ol_authoring._core.policy import Layer, Layers, Level, trusted
from ol_authoring._core.record import Record, RecordError
from ol_authoring._core.values import Flag, Value, sorted_set

log = logging.getLogger("ol_authoring")

_EMPTY = Record((), {})
_decode_once = lru_cache(256)(record.decode)


def seams(release: Release) -> list[Seam]:
    return [
        Seam("airflow.serialization.serialized_objects", f"{release.serializer}.serialize_dag", _add_record),
        Seam(f"{PROVIDER}.utils.utils", "TaskInfoComplete.excludes", _exclude_marks),
        Seam(release.modules.param, "process_params", around(_save_before_conf)),
    ]


def _add_record(original: Function) -> Function:
    """Write the record as a DAG is serialized, which comes after every cluster policy."""
    from ol_authoring._compat import config

    def bases_to_record(dag: DAG) -> objects.Bases:
        try:
            if config.rulebook(fresh=True).uses_subclasses:
                return objects.bases_in(dag)
        except Exception:  # without them, rules with `subclasses` only withhold more
            log.exception("%s: the base classes of its operators are not recorded.", dag.dag_id)
        return {}

    def serialize_dag(cls: type, dag: DAG, *args: object, **kwargs: object) -> object:
        if objects.is_serialized(dag):
            return original(cls, dag, *args, **kwargs)
        text = record.encode(layering.record_of(dag)._replace(bases=bases_to_record(dag)))
        serialized = original(cls, dag, *args, **kwargs)
        _write_record(serialized, text)
        return serialized

    return serialize_dag


def _write_record(serialized: dict[str, Any], text: str | None) -> None:
    """Put the record in place of the policy in `default_args`, which Airflow stores as a tagged dict."""
    if not serialized.get("default_args"):
        if text is None:
            return
        serialized["default_args"] = {"__type": "dict", "__var": {}}
    default_args = serialized["default_args"]["__var"]
    default_args.pop(marks.KEYWORD, None)
    default_args.pop(record.KEY, None)
    if text is not None:
        default_args[record.KEY] = text


def _exclude_marks(excludes: list[str]) -> list[str]:
    """Keep a task's layers out of full task info, which sends every other attribute."""
    return list(dict.fromkeys([*excludes, marks.ATTRIBUTE, marks.NOTES_ATTRIBUTE]))


def read_record(dag: DAG) -> Record:
    """The record of a deserialized DAG, or RecordError."""
    default_args = dag.default_args
    if not default_args:
        return _EMPTY
    if record.KEY in default_args:
        text = default_args[record.KEY]
        if isinstance(text, str):
            return _decode_once(text)
        return record.decode(text)  # which says that it is damaged
    if default_args.get(marks.KEYWORD):
        raise RecordError(
            "the DAG has a policy, but was serialized without ol-authoring. "
            "Install it where DAG files are parsed."
        )
    return _EMPTY


_FLAGS = "_openlineage_emission_policy"
_OPT_IN = "_selective_enable_ol"
_SAVED = "_lineage_provider_flags"
_PLACE = Place("the provider's extend_global_openlineage_emission_policy()")

#: On a DAG the provider reads only whether its own events are sent; its tasks have their own copies.
_READ_AT = {
    "DAG": frozenset({"emit", table.DAG_EVENTS}),
    "task": frozenset(name for name in table.NAMES if isinstance(table.TYPES[name], Flag)),
}


class ProviderFlags(NamedTuple):
    layers: Layers = ()
    opted_in: bool = False


class _Saved(NamedTuple):
    dag: ProviderFlags
    tasks: dict[str, ProviderFlags]


_NONE = ProviderFlags()


def _save_before_conf(original: Function, dag: DAG, *args: object, **kwargs: object) -> object:
    """Save the flags before a run's conf is first merged, which changes Param objects in place."""
    if hasattr(dag, "__dict__") and not hasattr(dag, _SAVED):
        tasks = {task_id: _read_flags(task, "task") for task_id, task in dag.task_dict.items()}
        vars(dag)[_SAVED] = _Saved(_read_flags(dag, "DAG"), tasks)
    return original(dag, *args, **kwargs)


def task_flags(task: Task, dag: DAG | None) -> ProviderFlags:
    saved: _Saved | None = getattr(dag, _SAVED, None)
    if saved is None:
        return _read_flags(task, "task")
    return saved.tasks.get(task.task_id, _NONE)


def dag_flags(dag: DAG) -> ProviderFlags:
    saved: _Saved | None = getattr(dag, _SAVED, None)
    if saved is None:
        return _read_flags(dag, "DAG")
    return saved.dag


def has_provider_flags(conf: Container[str]) -> bool:
    """Whether a run's conf would overwrite any of the flags."""
    return _FLAGS in conf or _OPT_IN in conf


def _read_flags(obj: Task | DAG, level: Level) -> ProviderFlags:
    params = obj.params
    if not params or (_FLAGS not in params and _OPT_IN not in params):
        return _NONE
    opted_in = _unwrapped(params.get(_OPT_IN)) is True
    flags = _unwrapped(params.get(_FLAGS))
    if not isinstance(flags, dict):
        return ProviderFlags((), opted_in)
    given: dict[str, Value] = {
        name: bool(flags[name]) for name in flags if name in _READ_AT[level] and flags[name] is not None
    }
    if level == "task" and isinstance(patterns := flags.get("exclude_datasets"), (list, tuple)):
        given["exclude_datasets"] = sorted_set(map(str, patterns))
    if not given:
        return ProviderFlags((), opted_in)
    return ProviderFlags((Layer(trusted(given), level, _PLACE),), opted_in)


def _unwrapped(param: object) -> object:
    """A param's value. It is in a Param or bare, by Airflow's version and by who put it there."""
    return getattr(param, "value", param)
