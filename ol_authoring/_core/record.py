"""The record: a DAG's layers as one JSON string that travels in the serialized DAG.

Format 1 is `{"v": 1, "dag": LAYERS, "tasks": [[LAYERS, [task id, ...]], ...]}`, where LAYERS is
`[[level, controls], ...]`, the nearest first. A task that is not listed has the DAG's layers.
Format 2 has more controls, and may have `"bases": {operator: [base class, ...]}`.
A record gets the earliest format that can hold it.
"""

import json
from collections.abc import Mapping
from functools import cache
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
    as_text = cache(_as_text)  # many tasks have the same layers
    ids_by_text: dict[str, list[str]] = {}
    for task_id, layers in record.tasks.items():
        ids_by_text.setdefault(as_text(layers), []).append(task_id)
    ids_by_text.pop(dag := as_text(record.dag), None)
    if dag == "[]" and not ids_by_text and not record.bases:
        return None
    # The earliest format that holds it, so that an upgrade makes no new DAG version.
    formats = [table.CONTROLS[name].record_format for name in record.controls & table.CONTROLS.keys()]
    tasks = [[json.loads(text), sorted(ids)] for text, ids in sorted(ids_by_text.items())]
    data = {"v": max(formats, default=1), "dag": json.loads(dag), "tasks": tasks}
    if record.bases:
        data.update(v=max([*formats, _BASES_SINCE]), bases=_sorted(record.bases))
    return _dumps(_sorted(data))


def _as_text(layers: Layers) -> str:
    levels = [(layer.level, table.non_empty(layer.policy.controls)) for layer in layers]
    return _dumps([[level, _sorted(controls)] for level, controls in levels if controls])


def _sorted(mapping: Mapping[str, object]) -> dict[str, object]:
    """A copy with sorted keys. `sort_keys` would sort the renames too, whose order counts."""
    return {key: mapping[key] for key in sorted(mapping)}


def _dumps(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def decode(text: str) -> Record:
    """The record in a text, or RecordError."""
    try:
        data = json.loads(text)
        version = data.pop("v")
        if type(version) is int and version > VERSION:
            raise RecordError(
                f"the DAG's policy record has format {version}, and this release reads up to {VERSION}. "
                "Install the same ol-authoring in every Airflow component."
            )
        bases = {} if version == 1 else data.pop("bases", {})
        if type(version) is not int or version < 1 or set(data) != {"dag", "tasks"}:
            raise ValueError("not the fields of a record")
        tasks: dict[str, Layers] = {}
        for layers, ids in _list_of(list, data["tasks"]):
            tasks.update(dict.fromkeys(_list_of(str, ids), _layers(layers)))
        return Record(
            _layers(data["dag"]), tasks, {key: _list_of(str, names) for key, names in bases.items()}
        )
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise RecordError(
            f"the DAG's policy record is damaged ({error!r}). Run `airflow dags reserialize`."
        ) from None


def _layers(written: object) -> Layers:
    layers = []
    for level, controls in _list_of(list, written):
        if level not in get_args(Level):
            raise ValueError(f"unknown layer {brief(level)}")
        policy = trusted({name: table.clean(name, value) for name, value in controls.items()})
        layers.append(Layer(policy, level, Place(level)))
    return tuple(layers)


def _list_of(kind: type, written: object) -> tuple[Any, ...]:
    if not isinstance(written, list) or not all(isinstance(item, kind) for item in written):
        raise ValueError(f"{brief(written)} is no list of {kind.__name__}")
    return tuple(written)
