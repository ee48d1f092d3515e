"""The kinds that a path can lead to."""

from __future__ import annotations

from collections.abc import Iterator

from ol_authoring._fields import kinds
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import LINEAGE, UNKNOWN, VALUES, Field
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import ANY, Path


def kinds_below(path: Path, unlisted: Field = UNKNOWN) -> Kinds:
    """Those of the objects on the way, of the field at the end, and of all that it can hold.

    `unlisted` stands for the keys below the end that the table does not have.
    """
    return frozenset(_on_the_way(EVENT, path, unlisted))


def _on_the_way(field: Field, path: Path, unlisted: Field) -> Iterator[str]:
    # The keys of a mapping are names, whose own dots make it unsure which step leads where.
    is_mapping = field.rest is not None and field.rest.kinds == LINEAGE.kinds
    if not path or field.is_free or is_mapping:
        yield from _inside(field, unlisted, seen=set())
        return
    yield from field.kinds
    if field.otherwise:
        yield from _on_the_way(field.otherwise.entry, path, unlisted)
    if path[0] == ANY:
        parts = [*field.parts.values(), field.rest or UNKNOWN]
    else:
        parts = [field.entry_for(path[0])]
    for part in parts:
        yield from _on_the_way(part, path[1:], unlisted)


def _inside(field: Field, unlisted: Field, seen: set[Field]) -> Iterator[str]:
    if field in seen:
        return
    seen.add(field)
    yield from field.kinds
    if field.values_in:
        yield from VALUES.kinds
    if field.otherwise:
        yield from _inside(field.otherwise.entry, unlisted, seen)
    if field.is_free and field.text != "fixed":  # a key in it can have a kind by its name
        yield from kinds.NAMES
    if field.parts or field.rest:
        for part in (*field.parts.values(), field.rest or unlisted):
            yield from _inside(part, unlisted, seen)
