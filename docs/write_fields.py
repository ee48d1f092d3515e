"""Writes the table of fields into fields.md."""

from __future__ import annotations

import re
import sys
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ol_authoring._fields import kinds, paths
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, Field
from ol_authoring._fields.kinds import KINDS, Kinds

COMMAND = "python docs/write_fields.py docs/fields.md"

_GENERATED = re.compile(r"(<!-- generated: (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)
#: Every facet has these, so the page names them once.
_OF_EVERY_FACET = (*ENVELOPE, "_deleted")
_ROOT = "(the event)"


class Entry(NamedTuple):
    """An entry of the table, and one way to it."""

    path: paths.Path
    field: Field
    #: Its own kinds, and those of the objects around it.
    kinds: Kinds

    @property
    def is_object(self) -> bool:
        return bool(self.field.parts or self.field.rest)

    @property
    def shape(self) -> tuple[int, Kinds]:
        """The same wherever the table uses one object, as its variants share their parts."""
        return id(self.field.parts), self.kinds

    def inside(self) -> Iterator[Entry]:
        parts = {key: part for key, part in self.field.parts.items() if key not in _OF_EVERY_FACET}
        if self.field.rest:
            parts[paths.ANY] = self.field.rest
        for key, part in parts.items():
            yield Entry((*self.path, key), part, self.kinds | part.kinds)


_START = Entry((), EVENT, EVENT.kinds)


def updated(page: str) -> str:
    """The page, with each part between `<!-- generated: name -->` and `<!-- end -->` written anew."""
    parts = {"names": _names(), "twins": _twins(), "copies": _copies(), **_field_tables()}
    text = _GENERATED.sub(lambda found: f"{found[1]}\n{parts.pop(found[2])}\n\n{found[3]}", page)
    if parts:
        raise ValueError(f"The page has no place for {sorted(parts)}. Add a `generated` comment for each.")
    return text


def _field_tables() -> dict[str, str]:
    rows = defaultdict(list)
    for path, row in _rows(_START, _shortest_paths()):
        rows[_section_of(path)].append(row)
    return {section: _table(("Object", "Fields, by kind"), found) for section, found in rows.items()}


def _section_of(path: paths.Path) -> str:
    if len(path) < 3:
        return "event"
    if path[0] in ("run", "job"):
        return f"{path[0]} facets"
    return "dataset facets"


def _shortest_paths() -> dict[tuple[int, Kinds], paths.Path]:
    """Where each object is spelt out. Its other places refer to that one, which also ends recursion."""
    shortest = {}
    waiting = deque([_START])
    while waiting:
        place = waiting.popleft()
        if place.is_object and place.shape not in shortest:
            shortest[place.shape] = place.path
            waiting.extend(place.inside())
    return shortest


def _rows(
    place: Entry, shortest: dict[tuple[int, Kinds], paths.Path]
) -> Iterator[tuple[paths.Path, tuple[str, ...]]]:
    """The row of an object, and then those of the objects in it."""
    name = _ROOT
    if place.path:
        name = _code(".".join(place.path)) + _mark(place.field)
    if shortest[place.shape] != place.path:
        yield place.path, (name, f"As in {_code('.'.join(shortest[place.shape]))}")
        return
    fields = defaultdict(list)
    for part in place.inside():
        if not part.is_object:
            fields[_kinds_of(part)].append(_name_of(part, place))
    if fields:
        lines = [f"**{described}:** {', '.join(names)}" for described, names in fields.items()]
        yield place.path, (name, "<br>".join(lines))
    elif place.field.is_required:  # or its mark would stand nowhere
        yield place.path, (name, "Only the objects below")
    objects = [part for part in place.inside() if part.is_object]
    if place.field.role == "facets":
        objects.sort(key=lambda facet: facet.path[-1].lower())
    for part in objects:
        yield from _rows(part, shortest)


def _name_of(part: Entry, parent: Entry) -> str:
    if part.path[-1] == paths.ANY and parent.field.parts:
        return "Any other"
    return _code(part.path[-1]) + _mark(part.field)


def _mark(field: Field) -> str:
    if not field.is_required:
        return ""
    if field.stand_in is None:
        return "‡"
    return "†"


def _kinds_of(place: Entry) -> str:
    described = _listed(place.kinds)
    if place.field.values_in and "values" not in place.kinds:
        described += " (in part: values)"
    otherwise = place.field.otherwise
    if otherwise and _listed(place.kinds | otherwise.entry.kinds) != _listed(place.kinds):
        described += f" ({otherwise.condition}: {_listed(place.kinds | otherwise.entry.kinds)})"
    return described


def _listed(known: Kinds) -> str:
    return ", ".join(kind for kind in KINDS if kind in known and kind != "lineage") or "lineage"


def _names() -> str:
    return "\n".join(f"- {kind}: {_code(pattern)}" for kind, pattern in kinds.NAMES.items())


def _twins() -> str:
    return _table(("Object", "Twin"), [(_code(first), _codes(others)) for first, *others in paths.TWINS])


def _copies() -> str:
    """Attributes of one object share a row if they have the same copies."""
    names = defaultdict(list)
    for attribute, copies in paths.DERIVED.items():
        holder, _, name = attribute.rpartition(".")
        names[holder, copies].append(name)
    rows = [(_code(holder), _codes(found), _codes(copies)) for (holder, copies), found in names.items()]
    return _table(("Object", "Attributes", "Also withheld"), rows)


def _table(head: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    lines = [f"| {' | '.join(row)} |" for row in (head, *rows)]
    lines.insert(1, "|---" * len(head) + "|")
    return "\n".join(lines)


def _code(text: str) -> str:
    return f"`{text}`"


def _codes(texts: Iterable[str]) -> str:
    return ", ".join(map(_code, texts))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"Give the page to update: {COMMAND}")
    file = Path(sys.argv[1])
    file.write_text(updated(file.read_text(encoding="utf-8")), encoding="utf-8")
