"""What an event of plain JSON holds that is not lineage: where, of which kinds, and how many bytes."""

from __future__ import annotations

import json
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from ol_authoring._fields import kinds
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, LINEAGE, REDACTED, UNKNOWN, VALUES, Field
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import ANY, Path
from ol_authoring._redaction import listed, tree
from ol_authoring._redaction.datasets.names import without_query

_LINEAGE = LINEAGE.kinds
_NO_KINDS: Kinds = frozenset()
_EMPTY = ("", "[]", REDACTED)


class Piece(NamedTuple):
    #: The path that withholds it. It has `*` for the name of a task or a column.
    path: Path
    kinds: Kinds
    #: The bytes of its JSON, with its key.
    size: int
    #: False for what is empty, stands in for withheld content, or merely frames other content.
    is_content: bool = True
    #: Whether it lies within another piece, and only has more kinds.
    is_inner: bool = False


def pieces_of(event: dict[str, Any]) -> list[Piece]:
    inventory = _Inventory()
    inventory.add_object(event, EVENT, (), _NO_KINDS, None)
    return inventory.pieces


def bytes_by_kind(event: dict[str, Any]) -> dict[str, int]:
    """A field of several kinds counts for each."""
    sizes: dict[str, int] = {}
    for piece in pieces_of(event):
        if piece.is_content:
            for kind in piece.kinds:
                sizes[kind] = sizes.get(kind, 0) + piece.size
    return sizes


class _Inventory:
    """In its methods, `around` has the kinds of the objects around a value, and `whole` their path."""

    def __init__(self) -> None:
        self.pieces: list[Piece] = []

    def add_object(
        self, node: dict[str, Any], field: Field, path: Path, around: Kinds, whole: Path | None
    ) -> None:
        if field.kinds != _LINEAGE:
            around, whole = around | field.kinds, path
        for key, value in node.items():
            entry = field.parts.get(key)
            if entry is None:
                entry = field.entry_for(key)
                if entry.kinds == _LINEAGE:
                    self._add(value, entry, (*path, ANY), around, whole)
                elif field.role == "facets":
                    self._add(value, entry, (*path, key), around, whole)
                else:
                    self._add(value, entry, (*path, key), around | _named(key, value), whole)
            elif whole or not (entry.is_mere_lineage and type(value) in tree.SINGLE):
                self._add(value, entry, (*path, key), around, whole)

    def _add(self, value: Any, field: Field, path: Path, around: Kinds, whole: Path | None) -> None:
        if field.is_free:
            self._add_single(value, field, path, around, whole)
            self._add_named(value, path, around | field.kinds)
        elif isinstance(value, list):
            for item in value:
                self._add(item, field, path, around, whole)
        elif isinstance(value, dict):
            self.add_object(value, field, path, around, whole)
        elif field.role == "listed" and (items := listed.parse(str(value))) is not None:
            self._add(items, field, path, around, whole)
        elif (field.parts or field.rest) and not field.or_single:  # it is not what the table describes
            self._add_single(value, UNKNOWN, path, around, whole)
        elif field.role == "uri" and (extra := len(str(value)) - len(without_query(str(value)))):
            self.pieces.append(Piece(path, VALUES.kinds, extra, is_inner=True))
        elif not (field.is_harmless and field.is_harmless(str(value))):
            self._add_single(value, field, path, around, whole)

    def _add_single(self, value: Any, field: Field, path: Path, around: Kinds, whole: Path | None) -> None:
        size = _size(path[-1], value)
        if field.kinds == _LINEAGE:
            if whole:
                self.pieces.append(Piece(whole, around, size, is_content=False))
            return
        if whole and field.is_required:
            path = whole
        is_stand_in = field.role == "run id" and str(value).startswith("withheld__")
        self.pieces.append(Piece(path, around | field.kinds, size, _is_content(value) and not is_stand_in))

    def _add_named(self, value: Any, path: Path, known: Kinds) -> None:
        """Inside a free value, a key can have more kinds by its name."""
        if isinstance(value, list):
            for item in value:
                self._add_named(item, path, known)
        elif isinstance(value, dict):
            for key, part in value.items():
                if more := _named(key, part) - known:
                    self.pieces.append(Piece(path, more, _size(key, part), _is_content(part), is_inner=True))
                if isinstance(part, (dict, list)):
                    self._add_named(part, path, known | more)


def _named(key: object, value: object) -> Kinds:
    if isinstance(value, bool) or key in ENVELOPE:
        return _NO_KINDS
    return kinds.named(str(key))


def _is_content(value: object) -> bool:
    if isinstance(value, str):
        return value not in _EMPTY
    return value not in (None, {}, [])


def _size(key: object, value: object) -> int:
    """As the client writes it: `"key": value, `."""
    if isinstance(value, str):
        text = encode_basestring_ascii(value)
    elif isinstance(value, (dict, list)) and value:
        text = json.dumps(value, default=str)
    else:
        text = str(value)
    return len(str(key)) + len(text) + 6
