"""The table of controls, and the check of their values."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ol_authoring._core.errors import brief, closest, did_you_mean
from ol_authoring._core.patterns import pattern_fault

Value = bool | tuple[str, ...]


class Control(NamedTuple):
    name: str
    default: Value
    #: The value that lets less out. A list has none: it is stricter the longer it is.
    strict: bool | None
    #: Whether it has a bearing on DAG-run events.
    on_dag_events: bool


#: What is decided for each task and DAG. Here `emit` means the object's own events.
CONTROLS: Mapping[str, Control] = {
    control.name: control
    for control in (
        Control("emit", True, strict=False, on_dag_events=True),
        Control("extract_operator_metadata", True, strict=False, on_dag_events=False),
        Control("include_source_code", True, strict=False, on_dag_events=False),
        Control("hook_lineage", True, strict=False, on_dag_events=False),
        Control("include_full_task_info", False, strict=False, on_dag_events=False),
        Control("include_sql", True, strict=False, on_dag_events=False),
        Control("include_error_details", True, strict=False, on_dag_events=True),
        Control("include_run_conf", True, strict=False, on_dag_events=True),
        Control("hide_silenced_tasks", False, strict=True, on_dag_events=False),
        Control("exclude_datasets", (), strict=None, on_dag_events=True),
        Control("exclude_facets", (), strict=None, on_dag_events=True),
    )
}

TASK_EVENTS = "emit_task_events"
DAG_EVENTS = "emit_dag_events"

#: What authors and admins may write.
NAMES = ("emit", TASK_EVENTS, DAG_EVENTS, *(name for name in CONTROLS if name != "emit"))
LISTS = frozenset(name for name, control in CONTROLS.items() if control.strict is None)

#: The facets of the OpenLineage specification and of the provider. Others may be excluded too.
KNOWN_FACETS = frozenset(
    """
    airflow airflowDagRun airflowState airflow_mappedTask catalog columnLineage dataQualityAssertions
    dataQualityMetrics dataSource datasetType debug documentation environmentVariables errorMessage
    executionParameters externalQuery extractionError hierarchy inputStatistics jobDependencies jobType
    lifecycleStateChange nominalTime outputStatistics ownership parent processing_engine schema sourceCode
    sourceCodeLocation sql storage subset symlinks tags test unknownSourceAttribute version
    """.split()  # noqa: SIM905
)

# `\b` and `\t` are valid string escapes, so a regex that holds them arrives changed, not refused.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")
_GLOB_STAR = re.compile(r"(?<=[\w/-])(?<!\\\w)\*")


def expand(controls: Mapping[str, Value]) -> dict[str, Value]:
    """Turn `emit` into the two specific controls, which win if they are given too."""
    expanded = dict(controls)
    if "emit" in expanded:
        both = expanded.pop("emit")
        expanded.setdefault(TASK_EVENTS, both)
        expanded.setdefault(DAG_EVENTS, both)
    return expanded


def is_stricter(name: str, value: Value) -> bool:
    """Whether setting the control to this value can only keep more in."""
    return name in LISTS or value == CONTROLS.get(name, CONTROLS["emit"]).strict


def clean(name: object, value: object) -> Value:
    """Return a control's value in its stored form, or raise ValueError with cause and fix."""
    if name not in NAMES:
        raise ValueError(f"unknown control {brief(name)}. {did_you_mean(name, NAMES)}")
    if name in LISTS:
        return _clean_list(str(name), value)
    return clean_flag(str(name), value)


def clean_flag(name: str, value: object) -> bool:
    if isinstance(value, bool):
        return value
    quoted = isinstance(value, str) and value.strip().lower() in ("true", "false")
    fix = "Drop the quotes." if quoted else "Write one of the two."
    raise ValueError(f"{name!r} must be true or false, not {brief(value)}. {fix}")


def check_text(name: str, text: str, *, regex: bool) -> None:
    """Raise ValueError if an id, a name or a regex cannot be what its writer meant."""
    if _CONTROL_CHARACTER.search(text):
        raise ValueError(
            f"{name!r} holds a control character: {brief(text)}. If you typed a backslash, double it."
        )
    if regex and (fault := pattern_fault(text)):
        raise ValueError(f"{name!r} has a bad regex, {brief(text)}: {fault}")


def _clean_list(name: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, (list, tuple, set, frozenset)):
        fix = f"Write [{brief(value)}]." if isinstance(value, str) else "Write [] for none."
        raise ValueError(f"{name!r} must be a list of strings, not {brief(value)}. {fix}")
    for item in value:
        if not isinstance(item, str) or not item:
            raise ValueError(f"{name!r} holds {brief(item)}. Each item must be a string with text in it.")
        check_text(name, item, regex=name == "exclude_datasets")
    return union(value)


def union(*lists: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set().union(*lists)))


def doubts(controls: Mapping[str, Value]) -> Iterator[str]:
    """A message for each item of a list that is valid, but unlikely to be what its writer meant."""
    facets, datasets = controls.get("exclude_facets"), controls.get("exclude_datasets")
    for name in facets if isinstance(facets, tuple) else ():
        if name not in KNOWN_FACETS and (known := closest(name, KNOWN_FACETS, cutoff=0.8)):
            yield f"'exclude_facets' names {name!r}, which is no known facet. Did you mean {known!r}?"
    for text in datasets if isinstance(datasets, tuple) else ():
        if _GLOB_STAR.search(text):
            meant = _GLOB_STAR.sub(".*", text)
            yield f"'exclude_datasets' reads {text!r} as a regex, not a glob. Did you mean {meant!r}?"


def spell(value: Value) -> str:
    """A value as rules and tables write it."""
    return str(value).lower() if isinstance(value, bool) else f"[{', '.join(value)}]"
