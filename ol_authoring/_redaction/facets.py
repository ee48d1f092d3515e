"""Drops facets by name."""

from __future__ import annotations

from typing import TypeVar

from ol_authoring._redaction import tree

T = TypeVar("T")

#: The fields in which a run, a job or a dataset keeps facets.
FACET_FIELDS = ("facets", "inputFacets", "outputFacets")


def without_facets(event: T, names: frozenset[str]) -> T:
    """A copy of the event without the named run, job and dataset facets."""
    if not names:
        return event
    changes: dict[str, object] = {}
    for part in ("run", "job"):
        changes[part] = _without(tree.get(event, part), names)
    for side in ("inputs", "outputs"):
        if datasets := tree.get(event, side):
            changes[side] = [_without(dataset, names) for dataset in datasets]
    return tree.changed(event, changes)


def _without(holder: T, names: frozenset[str]) -> T:
    changes = {}
    for field in FACET_FIELDS:
        facets = tree.get(holder, field) or {}
        if not names.isdisjoint(facets):
            changes[field] = {name: facet for name, facet in facets.items() if name not in names}
    return tree.changed(holder, changes)
