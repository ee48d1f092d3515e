"""Makes an event fit a number of bytes, by withholding the fields that a catalog misses least."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar

from openlineage.client.serde import Serde

from ol_authoring._fields import paths
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import inventory, tree

T = TypeVar("T")

_GRAPH = (
    "job.facets.airflow",
    *(f"run.facets.airflowState.{name}" for name in ("tasksState", "tasksDuration")),
    *(f"run.facets.airflow.task.{side}_task_ids" for side in ("upstream", "downstream")),
    "run.facets.airflow.task.task_group",
)
_SCHEMAS = ("inputs.facets.schema", "outputs.facets.schema")
_COLUMN_LINEAGE = ("inputs.facets.columnLineage", "outputs.facets.columnLineage")
#: A run's id must be the same in all its events, and its stand-in is no shorter.
_RUN_IDS = paths.with_twins([paths.parsed("run.facets.airflow.dagRun.run_id")])


class Fitted(NamedTuple):
    event: Any
    before: int
    after: int
    #: What it has lost, in the order in which that went.
    lost: list[Path]


def fitted(event: T, limit: int, without: Callable[[T, list[Path]], T]) -> Fitted:
    """`without` gives a copy of an event that lacks the fields at some paths."""
    text = Serde.to_json(event)
    before = size = len(text.encode())
    if size <= limit:
        return Fitted(event, before, size, [])
    lost: list[Path] = []
    for sizes in (_of_content, _of_graph, _of_schemas, _of_column_lineage):
        waiting = sizes(json.loads(text)).most_common()
        # The sizes are estimates, so the event is measured again after each round.
        while waiting and size > limit:
            going = _enough(waiting, size - limit)
            waiting = waiting[len(going) :]
            event = without(event, going)
            lost += going
            text = Serde.to_json(event)
            size = len(text.encode())
        if size <= limit:
            break
    return Fitted(event, before, size, lost)


def _enough(waiting: list[tuple[Path, int]], excess: int) -> list[Path]:
    going = []
    for path, size in waiting:
        going.append(path)
        excess -= size
        if excess <= 0:
            break
    return going


def _of_content(event: dict[str, Any]) -> Counter[Path]:
    sizes: Counter[Path] = Counter()
    for piece in inventory.pieces_of(event):
        if not piece.is_inner and piece.path not in _RUN_IDS:
            sizes[paths.parsed(".".join(piece.path))] += piece.size
    return sizes


def _of_graph(event: dict[str, Any]) -> Counter[Path]:
    return _at(event, _GRAPH)


def _of_schemas(event: dict[str, Any]) -> Counter[Path]:
    return _at(event, _SCHEMAS)


def _of_column_lineage(event: dict[str, Any]) -> Counter[Path]:
    return _at(event, _COLUMN_LINEAGE)


def _at(event: dict[str, Any], places: tuple[str, ...]) -> Counter[Path]:
    sizes: Counter[Path] = Counter()
    for path in map(paths.parsed, places):
        for value in _values_at(event, path):
            sizes[path] += len(json.dumps({path[-1]: value}))
    return sizes


def _values_at(node: object, path: Path) -> Iterator[object]:
    if not path:
        if node not in (None, {}, "[]"):
            yield node
    elif isinstance(node, list):
        for item in node:
            yield from _values_at(item, path)
    else:
        yield from _values_at(tree.get(node, path[0]), path[1:])
