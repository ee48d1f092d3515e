"""The table of controls."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ol_authoring._core import values
from ol_authoring._core.errors import brief, closest, did_you_mean
from ol_authoring._core.values import EVERYTHING, MASKS, Flag, Renames, Value, ValueType


class Control(NamedTuple):
    name: str
    type: ValueType[Any]
    default: Value
    #: Whether it has a bearing on DAG-run events.
    on_dag_events: bool = False
    #: The first format of the record that can hold it. A new control needs a new one, or older releases
    #: would call the record damaged.
    record_format: int = 1
    #: Whether only the provider applies it, so that it cannot change a finished event.
    acts_on_building: bool = False


_ALLOW_LIST = values.AllowList(typo_in=values.misspelt_step)
_FIELDS = values.FieldExclusions(typo_in=values.misspelt_step)
_PATTERNS = values.Exclusions(regex=True, typo_in=values.unlikely_pattern)
_DATASETS = values.Exclusions(regex=True, typo_in=values.glob_for_regex)
_TABLE = (
    Control("emit", Flag(strict=False), True, on_dag_events=True),
    Control("extract_operator_metadata", Flag(strict=False), True, acts_on_building=True),
    Control("include_source_code", Flag(strict=False), True, on_dag_events=True),
    Control("hook_lineage", Flag(strict=False), True, acts_on_building=True),
    Control("include_full_task_info", Flag(strict=False), False, acts_on_building=True),
    Control("include_sql", Flag(strict=False), True, on_dag_events=True),
    Control("include_error_details", Flag(strict=False), True, on_dag_events=True),
    Control("include_run_conf", Flag(strict=False), True, on_dag_events=True),
    Control("hide_silenced_tasks", Flag(strict=True), False),
    Control("exclude_datasets", _DATASETS, (), on_dag_events=True),
    Control("exclude_facets", values.Exclusions(typo_in=values.misspelt_facet), (), on_dag_events=True),
    Control("include_only", _ALLOW_LIST, (EVERYTHING,), on_dag_events=True, record_format=2),
    Control("exclude_fields", _FIELDS, (), on_dag_events=True, record_format=2),
    Control("mask", values.MaskList(), (), on_dag_events=True, record_format=2),
    Control("mask_patterns", _PATTERNS, (), on_dag_events=True, record_format=2),
    Control("rename_datasets", values.RenameTable(), Renames(), on_dag_events=True, record_format=2),
    Control("max_event_bytes", values.ByteLimit(), None, on_dag_events=True, record_format=2),
)

#: What is decided for each task and DAG. Here `emit` means the object's own events.
CONTROLS = {control.name: control for control in _TABLE}
DEFAULTS = {control.name: control.default for control in _TABLE}

TASK_EVENTS = "emit_task_events"
DAG_EVENTS = "emit_dag_events"

#: The type of each name that authors and admins may write.
TYPES = {
    **dict.fromkeys(("emit", TASK_EVENTS, DAG_EVENTS), CONTROLS["emit"].type),
    **{control.name: control.type for control in _TABLE},
}
NAMES = tuple(TYPES)
#: The provider's seven, on which `locked: true` means what it means there.
OF_PROVIDER = {"emit", TASK_EVENTS, DAG_EVENTS, "include_source_code"}
OF_PROVIDER |= {control.name for control in _TABLE if control.acts_on_building}


def expand(written: Mapping[str, Value]) -> dict[str, Value]:
    """Turn `emit` into the two specific controls, which win if they are given too."""
    expanded = dict(written)
    if "emit" in expanded:
        both = expanded.pop("emit")
        expanded.setdefault(TASK_EVENTS, both)
        expanded.setdefault(DAG_EVENTS, both)
    return expanded


def expanded_name(control: str, events: str) -> str:
    """The control's key in what `expand` returns. `events` is TASK_EVENTS or DAG_EVENTS."""
    if control == "emit":
        return events
    return control


def clean(name: str, written: object) -> Value:
    """A control's value in its stored form, or ValueError with cause and fix."""
    if name not in TYPES:
        raise ValueError(f"unknown control {brief(name)}. {_hint_for(name)}")
    value: Value = TYPES[name].clean(name, written)
    return value


def _hint_for(name: str) -> str:
    """A hint for an unknown control. A name such as `mask_secrets` gets one about `mask`."""
    if str(name).startswith("mask_") and (mask := closest(name.removeprefix("mask_"), MASKS, cutoff=0.8)):
        return f"Did you mean to give 'mask' the list {[mask]}?"
    return did_you_mean(name, NAMES)


def non_empty(controls: Mapping[str, Value]) -> dict[str, Value]:
    """Without the empty ones among the lists that add up. In a policy, those have no effect."""
    return {name: value for name, value in controls.items() if value or not TYPES[name].adds_up}


def withholds(name: str, value: Value) -> bool:
    """Whether a value withholds anything that the control's default lets out."""
    return TYPES[name].withholds_more(value, DEFAULTS.get(name, DEFAULTS["emit"]))


def warnings_about(cleaned: Mapping[str, Value]) -> list[str]:
    return [message for name, value in cleaned.items() for message in TYPES[name].warnings(name, value)]
