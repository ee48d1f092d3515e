"""The record: a DAG's layers as one JSON string that travels in the serialized DAG.

Format 1 is `{"v": 1, "dag": LAYERS, "tasks": [[LAYERS, [task id, ...]], ...]}`, where LAYERS is
`[[level, controls], ...]`, the nearest first. A task that is not listed has the DAG's layers.
Format 2 has more controls, and may have `"bases": {operator: [base class, ...]}`.
A record gets the earliest format that can hold it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

from ol_authoring._core import controls as table
from ol_authoring._core.errors import Place, PolicyError, brief
from ol_authoring._core.policy import Layer, Layers, Level, trusted

#: The latest format that this release reads and writes.
VERSION = max(control.record_format for control in table.CONTROLS.values())
_BASES_SINCE = 2
#: Its key in the serialized DAG's `default_args`.
KEY = "_ol_authoring"


class RecordError(PolicyError):
    """A record is damaged, or comes from a later release."""


class Record(NamedTuple):
    dag: Layers
    tasks: Mapping[str, Layers]
    #: The full names of each operator's base classes, while a rule needs them.
    bases: Mapping[str, tuple[str, ...]] = MappingProxyType({})

    @property
    def controls(self) -> set[str]:
        """The names of the controls that any of its layers sets."""
        distinct = {id(layers): layers for layers in self.tasks.values()}.values()
        policies = {layer.policy for layers in (self.dag, *distinct) for layer in layers}
        return {name for policy in policies for name in table.non_empty(policy.controls)}


def encode(record: Record) -> str | None:
    """The record's text, which holds no place and depends on no order. None if it is empty."""
    dag = _as_data(record.dag)
    ids_by_text = _ids_by_text(record.tasks)
    ids_by_text.pop(_dumps(dag), None)
    if not dag and not ids_by_text and not record.bases:
        return None
    tasks = [[json.loads(text), sorted(ids)] for text, ids in sorted(ids_by_text.items())]
    data = {"v": _format_for(record), "dag": dag, "tasks": tasks}
    if record.bases:
        data["bases"] = _sorted(record.bases)
    return _dumps(_sorted(data))


def _format_for(record: Record) -> int:
    """The earliest format that holds a record, so that an upgrade makes no new DAG version."""
    formats = [table.CONTROLS[name].record_format for name in record.controls & table.CONTROLS.keys()]
    if record.bases:
        formats.append(_BASES_SINCE)
    return max(formats, default=1)


def _ids_by_text(tasks: Mapping[str, Layers]) -> dict[str, list[str]]:
    # Grouping by layers first spares writing the same JSON for each task.
    ids_by_layers: dict[Layers, list[str]] = {}
    for task_id, layers in tasks.items():
        ids_by_layers.setdefault(layers, []).append(task_id)
    ids_by_text: dict[str, list[str]] = {}
    for layers, ids in ids_by_layers.items():
        ids_by_text.setdefault(_dumps(_as_data(layers)), []).extend(ids)
    return ids_by_text


def _as_data(layers: Layers) -> list[object]:
    levels = [(layer.level, table.non_empty(layer.policy.controls)) for layer in layers]
    return [[level, _sorted(controls)] for level, controls in levels if controls]


def _sorted(mapping: Mapping[str, object]) -> dict[str, object]:
    """A copy with sorted keys. `sort_keys` would sort the renames too, whose order counts."""
    return {key: mapping[key] for key in sorted(mapping)}


def _dumps(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def decode(text: str) -> Record:
    """The record in a text, or RecordError."""
    try:
        data = json.loads(text)
        _check_format(data)
        bases = {operator: _strings(names) for operator, names in data.get("bases", {}).items()}
        return Record(_layers(data["dag"]), _tasks(data["tasks"]), bases)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise RecordError(
            f"the DAG's policy record is damaged ({error!r}). Run `airflow dags reserialize`."
        ) from None


def _check_format(data: Mapping[str, object]) -> None:
    version = data["v"]
    if type(version) is int and version > VERSION:
        raise RecordError(
            f"the DAG's policy record has format {version}, and this release reads up to {VERSION}. "
            "Install the same ol-authoring in every Airflow component."
        )
    fields = set(data)
    if version != 1:
        fields.discard("bases")
    if type(version) is not int or version < 1 or fields != {"v", "dag", "tasks"}:
        raise ValueError("not the fields of a record")


def _tasks(written: object) -> dict[str, Layers]:
    tasks: dict[str, Layers] = {}
    for layers, ids in _list(written):
        tasks.update(dict.fromkeys(_strings(ids), _layers(layers)))
    return tasks


def _strings(written: object) -> tuple[str, ...]:
    names = tuple(_list(written))
    if not all(isinstance(name, str) for name in names):
        raise ValueError("a name is no string")
    return names


def _layers(written: object) -> Layers:
    layers = []
    for level, controls in _list(written):
        if level not in get_args(Level):
            raise ValueError(f"unknown layer {brief(level)}")
        policy = trusted({name: table.clean(name, value) for name, value in controls.items()})
        layers.append(Layer(policy, level, Place(level)))
    return tuple(layers)


def _list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{brief(value)} is no list")
    return value
