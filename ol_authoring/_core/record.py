"""The record: a DAG's layers as one JSON string that travels in the serialized DAG.

Format 1 is `{"v": 1, "dag": LAYERS, "tasks": [[LAYERS, [task id, ...]], ...]}`, where LAYERS is
`[[kind, controls], ...]`, the nearest first. A task that is not listed has the DAG's layers.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, get_args

from ol_authoring._core import controls as table
from ol_authoring._core.errors import PolicyError, brief
from ol_authoring._core.policy import Kind, Layer, Layers, trusted

VERSION = 1
#: Its key in the serialized DAG's `default_args`.
KEY = "_ol_authoring"


class RecordError(PolicyError):
    """A record is damaged, or comes from a later release."""


class Record(NamedTuple):
    dag: Layers
    tasks: Mapping[str, Layers]
    #: False if no layer can hide a task, which spares deciding every task for every event.
    may_hide: bool = True


def encode(record: Record) -> str | None:
    """The record's text, which holds no place and depends on no order. None if it is empty."""
    ids_by_layers: dict[Layers, list[str]] = {}
    for task_id, layers in record.tasks.items():
        ids_by_layers.setdefault(layers, []).append(task_id)
    ids_by_text: dict[str, list[str]] = {}
    for layers, ids in ids_by_layers.items():
        ids_by_text.setdefault(_dumps(_plain(layers)), []).extend(ids)
    dag = _plain(record.dag)
    ids_by_text.pop(_dumps(dag), None)
    if not dag and not ids_by_text:
        return None
    tasks = [[json.loads(text), sorted(ids)] for text, ids in sorted(ids_by_text.items())]
    return _dumps({"v": VERSION, "dag": dag, "tasks": tasks})


def decode(text: object) -> Record:
    try:
        data = json.loads(text)  # type: ignore[arg-type]
        version = data["v"]
        if type(version) is int and version > VERSION:
            raise RecordError(
                f"the DAG's policy record has format {version}, and this release reads up to {VERSION}. "
                "Install the same ol-authoring in every Airflow component."
            )
        if type(version) is not int or version != VERSION or set(data) != {"v", "dag", "tasks"}:
            raise ValueError("not the fields of format 1")
        tasks: dict[str, Layers] = {}
        for written, ids in _list(data["tasks"]):
            if not all(isinstance(task_id, str) for task_id in _list(ids)):
                raise ValueError("a task id is no string")
            tasks.update(dict.fromkeys(ids, _layers(written)))
        return Record(_layers(data["dag"]), tasks, "hide_silenced_tasks" in str(text))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise RecordError(
            f"the DAG's policy record is damaged ({error!r}). Run `airflow dags reserialize`."
        ) from None


def _dumps(value: object) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def _plain(layers: Layers) -> list[Any]:
    return [[layer.kind, dict(layer.policy.controls)] for layer in layers if layer.policy.controls]


def _list(value: object) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(f"{brief(value)} is no list")
    return value


def _layers(written: object) -> Layers:
    layers = []
    for kind, controls in _list(written):
        if kind not in get_args(Kind):
            raise ValueError(f"unknown layer {brief(kind)}")
        policy = trusted({name: table.clean(name, value) for name, value in controls.items()})
        layers.append(Layer(policy, kind, kind))
    return tuple(layers)
