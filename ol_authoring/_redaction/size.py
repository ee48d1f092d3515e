"""Makes an event fit a number of bytes, by withholding the fields that a catalog misses least."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar

from openlineage.client.serde import Serde

from ol_authoring._fields import paths
from ol_authoring._fields.paths import Path
from ol_authoring._redaction import inventory, tree
from ol_authoring._redaction.datasets import Name

T = TypeVar("T")

_GRAPH = (
    "job.facets.airflow",
    *(f"run.facets.airflowState.{name}" for name in ("tasksState", "tasksDuration")),
    *(f"run.facets.airflow.task.{side}_task_ids" for side in ("upstream", "downstream")),
    "run.facets.airflow.task.task_group",
)
#: A catalog misses the last most. Each dataset loses its own alone.
_OF_DATASETS = ("schema", "columnLineage")
_SIDES = ("inputs", "outputs")
#: A run's id must be the same in all its events, and its stand-in is no shorter.
_RUN_IDS = paths.with_twins([paths.parsed("run.facets.airflow.dagRun.run_id")])


class Fitted(NamedTuple):
    event: Any
    before: int
    after: int
    #: What it has lost, with what a catalog misses most at the end.
    lost: list[Path]


class _Loss(NamedTuple):
    path: Path
    #: An estimate of the bytes that it saves.
    size: int
    #: For a facet of one dataset, the name of that.
    dataset: Name | None = None


def fit_to_limit(event: T, limit: int, without: Callable[[T, list[Path]], T]) -> Fitted:
    """`without` gives a copy of an event that lacks the fields at some paths."""
    text = Serde.to_json(event)
    before = len(text.encode())
    if before <= limit:
        return Fitted(event, before, before, [])
    losses = _largest_first(_of_content(json.loads(text)))
    lineage = json.loads(Serde.to_json(without(event, [loss.path for loss in losses])))
    losses += _largest_first(_of_graph(lineage))
    for facet in _OF_DATASETS:
        losses += _largest_first(_of_datasets(lineage, facet))

    # The sizes are estimates. While the result is too large, the aim rises by ever more.
    aim, factor = before - limit, 1
    while True:
        going = _pick_fields_to_drop(losses, aim)
        smaller = without(
            _without_facets(event, going), [each.path for each in going if each.dataset is None]
        )
        after = len(Serde.to_json(smaller).encode())
        if after <= limit or len(going) == len(losses):
            return Fitted(smaller, before, after, list(dict.fromkeys(loss.path for loss in going)))
        aim = sum(loss.size for loss in going) + (after - limit) * factor
        factor *= 2


def _pick_fields_to_drop(losses: list[_Loss], aim: int) -> list[_Loss]:
    """The first that save so many bytes, without each that a later and larger one makes needless."""
    taken, spare = [], -aim
    for loss in losses:
        if spare >= 0:
            break
        taken.append(loss)
        spare += loss.size
    going = []
    for loss in reversed(taken):
        if loss.size <= spare:
            spare -= loss.size
        else:
            going.append(loss)
    return going[::-1]


def _largest_first(losses: Iterable[_Loss]) -> list[_Loss]:
    return sorted(losses, key=lambda loss: -loss.size)


def _of_content(event: dict[str, Any]) -> Iterator[_Loss]:
    sizes: Counter[Path] = Counter()
    for piece in inventory.pieces_of(inventory.leaves_of(event, with_frames=True)):
        if not piece.is_inner and piece.path not in _RUN_IDS:
            sizes[paths.parsed(".".join(piece.path))] += piece.size
    return (_Loss(path, size) for path, size in sizes.items())


def _of_graph(event: dict[str, Any]) -> Iterator[_Loss]:
    for path in map(paths.parsed, _GRAPH):
        if (value := tree.get(event, *path)) not in (None, {}, "[]"):
            yield _Loss(path, len(json.dumps({path[-1]: value})))


def _of_datasets(event: dict[str, Any], facet: str) -> Iterator[_Loss]:
    for side in _SIDES:
        sizes: Counter[Name] = Counter()
        for dataset in tree.items_at(event, side):
            if (name := Name.of(dataset)) and (value := tree.get(dataset, "facets", facet)):
                sizes[name] += len(json.dumps({facet: value}))
        yield from (_Loss((side, "facets", facet), size, name) for name, size in sizes.items())


def _without_facets(event: T, losses: list[_Loss]) -> T:
    lost = {(loss.path, loss.dataset) for loss in losses}

    def smaller(side: str, dataset: object) -> object:
        name, facets = Name.of(dataset), tree.get(dataset, "facets")
        going = {facet: None for facet in _OF_DATASETS if name and ((side, "facets", facet), name) in lost}
        if not going or not tree.is_object(facets):
            return dataset
        return tree.changed(dataset, {"facets": tree.changed(facets, going)})

    sides = {side: [smaller(side, each) for each in tree.items_at(event, side)] for side in _SIDES}
    return tree.changed(event, {side: datasets for side, datasets in sides.items() if datasets})
