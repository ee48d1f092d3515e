"""The step that gives datasets their new names, wherever an event names them in a field of its own."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, Field
from ol_authoring._redaction import tree
from ol_authoring._redaction.datasets import merging
from ol_authoring._redaction.datasets.names import (
    FACET_HOLDERS,
    Name,
    NewNames,
    names_in,
    shorter_names,
    words_in,
)
from ol_authoring._redaction.guesses.known_values import Masker
from ol_authoring._redaction.walk import Walk

T = TypeVar("T")

#: The facets that say where a dataset is, and what else it is called.
_PLACES = frozenset({"catalog", "dataSource", "hierarchy", "subset"})
_ALIASES = frozenset({"symlinks", "symlink"})


class Renaming(Walk[None]):
    """The renaming of one event. It must run once only, as a new name can match a regex too."""

    def __init__(self, names: NewNames) -> None:
        super().__init__()
        self._names = names
        self._old_names = Masker([])

    def apply(self, event: T) -> T:
        moves = [(old, self._names.of(old)) for old in names_in(event)]
        self._old_names = Masker(_lost_names(moves), as_names=True)
        new_names = {new for _, new in moves if new}
        renamed = {old for old, new in moves if new or old in new_names}
        event = _with_each_side(event, lambda datasets: merging.without_repeats(datasets, renamed))
        event = self.visit(event, EVENT, None)
        event = _with_each_side(event, lambda datasets: merging.by_name(datasets, new_names))
        return _with_source_moved(event, moves)

    def visit(self, value: Any, field: Field, at: None) -> Any:
        if field.is_free:
            return value
        return super().visit(value, field, at)

    def visit_items(self, items: Any, field: Field, at: None) -> Any:
        renamed = super().visit_items(items, field, at)
        if renamed is items or "facets" in field.parts:  # inputs and outputs are merged later
            return renamed
        return merging.distinct(renamed)  # two origins of a column, or two assets, may now be one

    def visit_object(self, node: Any, field: Field, at: None) -> Any:
        node = super().visit_object(node, field, at)
        if field.role in ("dataset", "listed"):
            return self._renamed(node)
        return node

    def visit_single(self, value: Any, field: Field, at: None) -> Any:
        if field.text == "names" and isinstance(value, str) and (masked := self._old_names(value)) != value:
            return masked
        return value

    def _renamed(self, node: Any) -> Any:
        old = Name.of(node)
        if old is None:
            return self._renamed_asset(node)
        new = self._names.of(old)
        if new is None:
            return self._without_renamed_locations(node, old)
        lost = set(words_in(*old)).difference(words_in(*new))
        changes: dict[str, object] = {"namespace": new.namespace, "name": new.name}
        for holder in FACET_HOLDERS:
            if tree.is_object(facets := tree.get(node, holder)):
                changes[holder] = tree.changed(facets, dict(_without_traces(facets, lost, new)))
        return tree.changed(node, changes)

    def _renamed_asset(self, node: Any) -> Any:
        """An asset with its dataset's new name as its URI, and as its own name, which is an alias."""
        keys = [key for key in ("uri", "asset_uri", "name") if isinstance(tree.get(node, key), str)]
        new = self._names.of_uri(tree.get(node, keys[0])) if keys else None
        if new is None:
            return node
        return tree.changed(node, dict.fromkeys(keys, new.uri))

    def _without_renamed_locations(self, node: Any, name: Name) -> Any:
        """Drop a `subset` facet that lists old names, as the client writes when it reduces datasets."""
        for end in ("input", "output"):
            facets = tree.get(node, f"{end}Facets")
            locations = tree.items_at(facets, "subset", f"{end}Condition", "locations")
            if any(self._names.of(Name(name.namespace, str(location))) for location in locations):
                return tree.changed(node, {f"{end}Facets": tree.changed(facets, {"subset": None})})
        return node


def _with_each_side(event: T, edit: Callable[[list[Any]], list[Any]]) -> T:
    sides = {side: list(tree.items_at(event, side)) for side in ("inputs", "outputs")}
    return tree.changed(event, {side: edit(datasets) for side, datasets in sides.items() if datasets})


def _lost_names(moves: list[tuple[Name, Name | None]]) -> Iterator[str]:
    """The old names as a check or dbt would write them, unless the new name has them too."""
    for old, new in moves:
        if new:
            yield from (name for name in shorter_names(old.name) if name not in new.name)


def _without_traces(facets: object, lost: set[str], new: Name) -> Iterator[tuple[str, object]]:
    """Changes to a dataset's facets, so that none has a word that only its old name had."""
    for key, facet in tree.parts_of(facets):
        if key in _PLACES and not lost.isdisjoint(words_in(*_texts(facet))):
            yield key, None
        elif key in _ALIASES:
            aliases = tree.items_at(facet, "identifiers")
            kept = [
                each for each in aliases if Name.of(each) != new and lost.isdisjoint(words_in(*_texts(each)))
            ]
            yield key, tree.changed(facet, {"identifiers": kept}) if kept else None


def _texts(node: object) -> Iterator[str]:
    if isinstance(node, tree.SEQUENCES):
        for item in node:
            yield from _texts(item)
    elif tree.is_object(node):
        for key, part in tree.parts_of(node):
            if key not in (*ENVELOPE, "type"):
                yield from _texts(part)
    elif node is not None:
        yield str(node)


def _with_source_moved(event: T, moves: list[tuple[Name, Name | None]]) -> T:
    """Move a query's `source` to the new namespace, if all datasets of the old one went there."""
    path = ("run", "facets", "externalQuery", "source")
    source = tree.get(event, *path)
    namespaces = {(new or old).namespace for old, new in moves if old.namespace == source}
    if len(namespaces) != 1:
        return event
    return tree.changed_at(event, path, namespaces.pop())
