"""Makes one dataset of those that have come to share a name."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable
from typing import Any

from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets.names import FACET_HOLDERS, Name

#: The same facet of each dataset, and None for one that lacks it.
_Facets = list[Any]


def by_name(datasets: list[Any], new_names: Container[Name | None]) -> list[Any]:
    """Each merged dataset stands where its first part stood. Those with other names stay as they are."""
    groups: dict[object, list[Any]] = {}
    for number, dataset in enumerate(datasets):
        name = Name.of(dataset)
        groups.setdefault(name if name in new_names else number, []).append(dataset)
    return [_dataset(group) for group in groups.values()]


def distinct(items: list[Any], key: Callable[[Any], object] = repr) -> list[Any]:
    if len(items) == 1:
        return items
    first: dict[object, Any] = {}
    for item in items:
        first.setdefault(key(item), item)
    return list(first.values())


def _dataset(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    changes = {}
    for holder in FACET_HOLDERS:
        names = {name: None for part in parts for name in _dict_at(part, holder)}
        merged = {name: _facet(name, [tree.get(part, holder, name) for part in parts]) for name in names}
        if names:
            changes[holder] = {name: facet for name, facet in merged.items() if facet is not None}
    # A plain dataset of the client's has no place for the facets of an input or an output.
    fullest = max(parts, key=lambda part: len(list(tree.parts_of(part))))
    return tree.changed(fullest, changes)


def _facet(name: str, facets: _Facets) -> Any:
    if name in ("inputStatistics", "outputStatistics"):
        return _counts(facets, ("rowCount", "size", "fileCount"))
    if name == "dataQualityMetrics":  # what it says about columns does not add up
        counted = _counts(facets, ("rowCount", "bytes", "fileCount"))
        return counted and tree.changed(counted, {"columnMetrics": {}})
    present = [facet for facet in facets if tree.is_object(facet)]
    if not present:
        return None
    if name == "schema":
        columns = distinct(_all(present, "fields"), lambda column: tree.text_at(column, "name"))
        return tree.changed(present[0], {"fields": columns})
    if name == "columnLineage":
        return _column_lineage(present)
    if name == "dataQualityAssertions":
        return tree.changed(present[0], {"assertions": distinct(_all(present, "assertions"))})
    # What the parts disagree on, such as a version, is not true of the whole.
    return present[0] if all(facet == present[0] for facet in present) else None


def _counts(facets: _Facets, keys: tuple[str, ...]) -> Any:
    """A sum is sent only if each part has been counted."""
    sums = {}
    for key in keys:
        counts = [tree.get(facet, key) for facet in facets]
        sums[key] = sum(counts) if all(isinstance(count, int) for count in counts) else None
    if all(total is None for total in sums.values()):
        return None
    return tree.changed(facets[0], sums)


def _column_lineage(facets: _Facets) -> Any:
    by_column: dict[str, list[Any]] = {}
    for facet in facets:
        for column, origins in _dict_at(facet, "fields").items():
            if tree.is_object(origins):
                by_column.setdefault(column, []).append(origins)
    fields = {
        column: tree.changed(each[0], {"inputFields": distinct(_all(each, "inputFields"))})
        for column, each in by_column.items()
    }
    changes: dict[str, object] = {"fields": fields}
    if of_whole := distinct(_all(facets, "dataset")):
        changes["dataset"] = of_whole
    return tree.changed(facets[0], changes)


def _all(nodes: Iterable[object], key: str) -> list[Any]:
    return [item for node in nodes for item in tree.items_at(node, key)]


def _dict_at(node: object, key: str) -> dict[str, Any]:
    found = tree.get(node, key)
    return found if isinstance(found, dict) else {}
