"""Renames datasets, merges those that then share a name, and takes out what would give an old name away."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import Any, TypeVar

from ol_authoring._fields.field import DATASET_NAME, ENVELOPE, REDACTED
from ol_authoring._redaction import datasets, tree
from ol_authoring._redaction.datasets import ALIAS_FACETS, FACET_HOLDERS, Name, NameIndex, NewNames, words_in
from ol_authoring._redaction.masks import Masks

T = TypeVar("T")

#: The facets that say where a dataset is.
_PLACES = frozenset({"catalog", "dataSource", "hierarchy", "subset"})


class Renaming:
    """Each method is given parts of the event as it came."""

    def __init__(self, event: object, names: NewNames, masks: Masks) -> None:
        self._names = names
        self._masks = masks
        self._shown: dict[tuple[Name, Name | None], Name | None] = {}
        moves = [
            (old, new) for old in datasets.names_in(event) if (new := self._shown_for(old, names.of(old)))
        ]
        # The old names as a check or dbt would write them, unless the new name has them too.
        lost = (
            name for old, new in moves for name in datasets.shorter_names(old.name) if name not in new.name
        )
        self.is_old_name_in = NameIndex(lost).is_in

    def renamed(self, node: Any) -> Any:
        """A dataset or an asset under its new name. Masks are left to the field of a dataset's name."""
        shown = self._shown_for_node(node)
        old = Name.of(node)
        if shown is None:
            return self._without_renamed_locations(node)
        if old is None:  # an asset's own name is an alias
            keys = [key for key in ("uri", "asset_uri", "name") if tree.text_at(node, key)]
            return tree.changed(node, dict.fromkeys(keys, shown.uri))
        lost = set(words_in(*old.bare)).difference(words_in(*shown))
        changes: dict[str, object] = (self._names.of(old) or old)._asdict()
        for holder in FACET_HOLDERS:
            if tree.is_object(facets := tree.get(node, holder)):
                changes[holder] = tree.changed(facets, dict(_without_traces(facets, lost, shown)))
        return tree.changed(node, changes)

    def merged(self, items: Any, sent: list[Any], *, are_inputs_or_outputs: bool) -> Any:
        """What is sent of a list of datasets, with one in place of those that now share a name."""
        pairs = [(old, new) for old, new in zip(items, sent, strict=True) if new is not None]
        changed = [new for old, new in pairs if self._shown_for_node(old)]
        if not changed:
            return tree.with_items(items, sent)
        if not are_inputs_or_outputs:  # two origins of a column, or two assets, may now be one
            return _distinct([new for _, new in pairs])
        # A dataset that is listed twice counts once, though two partitions can now look just as alike.
        pairs = _distinct(pairs, lambda pair: (Name.of(pair[0]), repr(pair[1])))
        return _merge_by_name([new for _, new in pairs], set(map(Name.of, changed)) - {None})

    def with_source_moved(self, event: T) -> T:
        """Move a query's `source` to the new namespace, if all datasets of the old one went there."""
        path = ("run", "facets", "externalQuery", "source")
        source = tree.text_at(event, *path)
        moved = {
            (self._names.of(old) or old).namespace
            for old in datasets.names_in(event)
            if old.namespace == source
        }
        if len(moved) != 1 or source in moved or not source:
            return event
        return tree.changed_at(event, path, moved.pop())

    def _shown_for(self, old: Name, new: Name | None) -> Name | None:
        """A dataset's name after renames and masks, without its values. None if neither changes it."""
        if (old, new) not in self._shown:
            masked = self._masks.masked_field((new or old).name, DATASET_NAME, withholds_values=True)
            is_same = new is None and masked == (old.bare.name or REDACTED)
            self._shown[old, new] = None if is_same else Name((new or old).bare.namespace, masked or REDACTED)
        return self._shown[old, new]

    def _shown_for_node(self, node: object) -> Name | None:
        if name := Name.of(node):
            return self._shown_for(name, self._names.of(name))
        uri = datasets.uri_of(node)
        return self._shown_for(self._names.dataset_of(uri), self._names.of_uri(uri)) if uri else None

    def _without_renamed_locations(self, node: Any) -> Any:
        """Drop a `subset` facet that lists old names, as the client writes when it reduces datasets."""
        for end in ("input", "output"):
            if any(map(self._names.of, datasets.locations_of(node, end))):
                return tree.changed_at(node, (f"{end}Facets", "subset"), None)
        return node


def _without_traces(facets: object, lost: set[str], new: Name) -> Iterator[tuple[str, object]]:
    """Changes to a dataset's facets, so that none has a word that only its old name had."""
    for key, facet in tree.parts_of(facets):
        if key in _PLACES and _has_any(facet, lost):
            yield key, None
        elif key in ALIAS_FACETS:
            aliases = tree.items_at(facet, "identifiers")
            kept = [each for each in aliases if Name.of(each) != new and not _has_any(each, lost)]
            yield key, tree.changed(facet, {"identifiers": kept}) if kept else None


def _has_any(node: object, words: set[str]) -> bool:
    singles = (value for key, value in tree.singles_in(node) if key not in (*ENVELOPE, "type"))
    return not words.isdisjoint(words_in(*map(str, filter(tree.is_single, singles))))


#: The same facet of each dataset, and None for one that lacks it.
_Facets = list[Any]


def _merge_by_name(parts: list[Any], new_names: Container[Name | None]) -> list[Any]:
    """Each merged dataset stands where its first part stood. Those with other names stay as they are."""
    groups: dict[object, list[Any]] = {}
    for number, dataset in enumerate(parts):
        name = Name.of(dataset)
        groups.setdefault(name if name in new_names else number, []).append(dataset)
    return [_merged_dataset(group) for group in groups.values()]


def _distinct(items: list[Any], key: Callable[[Any], object] = repr) -> list[Any]:
    if len(items) == 1:
        return items
    first: dict[object, Any] = {}
    for item in items:
        first.setdefault(key(item), item)
    return list(first.values())


def _merged_dataset(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    changes = {}
    for holder in FACET_HOLDERS:
        names = {name: None for part in parts for name in _dict_at(part, holder)}
        merged = {
            name: _merged_facet(name, [tree.get(part, holder, name) for part in parts]) for name in names
        }
        if names:
            changes[holder] = {name: facet for name, facet in merged.items() if facet is not None}
    # A plain dataset of the client's has no place for the facets of an input or an output.
    fullest = max(parts, key=lambda part: len(list(tree.parts_of(part))))
    return tree.changed(fullest, changes)


def _merged_facet(name: str, facets: _Facets) -> Any:
    if name in ("inputStatistics", "outputStatistics"):
        return _summed_counts(facets, ("rowCount", "size", "fileCount"))
    if name == "dataQualityMetrics":  # what it says about columns does not add up
        counted = _summed_counts(facets, ("rowCount", "bytes", "fileCount"))
        return counted and tree.changed(counted, {"columnMetrics": {}})
    present = [facet for facet in facets if tree.is_object(facet)]
    if not present:
        return None
    if name == "schema":
        columns = _distinct(_all_items(present, "fields"), lambda column: tree.text_at(column, "name"))
        return tree.changed(present[0], {"fields": columns})
    if name == "columnLineage":
        return _merged_column_lineage(present)
    if name == "dataQualityAssertions":
        return tree.changed(present[0], {"assertions": _distinct(_all_items(present, "assertions"))})
    # What the parts disagree on, such as a version, is not true of the whole.
    return present[0] if all(facet == present[0] for facet in present) else None


def _summed_counts(facets: _Facets, keys: tuple[str, ...]) -> Any:
    """A sum is sent only if each part has been counted."""
    sums = {}
    for key in keys:
        counts = [tree.get(facet, key) for facet in facets]
        sums[key] = sum(counts) if all(isinstance(count, int) for count in counts) else None
    if all(total is None for total in sums.values()):
        return None
    return tree.changed(facets[0], sums)


def _merged_column_lineage(facets: _Facets) -> Any:
    by_column: dict[str, list[Any]] = {}
    for facet in facets:
        for column, origins in _dict_at(facet, "fields").items():
            if tree.is_object(origins):
                by_column.setdefault(column, []).append(origins)
    fields = {
        column: tree.changed(each[0], {"inputFields": _distinct(_all_items(each, "inputFields"))})
        for column, each in by_column.items()
    }
    changes: dict[str, object] = {"fields": fields}
    if of_whole := _distinct(_all_items(facets, "dataset")):
        changes["dataset"] = of_whole
    return tree.changed(facets[0], changes)


def _all_items(nodes: Iterable[object], key: str) -> list[Any]:
    return [item for node in nodes for item in tree.items_at(node, key)]


def _dict_at(node: object, key: str) -> dict[str, Any]:
    found = tree.get(node, key)
    return found if isinstance(found, dict) else {}
