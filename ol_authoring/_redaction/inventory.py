"""What an event of plain JSON holds that is not lineage: where, of which kinds, and how many bytes."""

from __future__ import annotations

import json
from dataclasses import dataclass
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from ol_authoring._fields import kinds
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, LINEAGE, REDACTED, VALUES, Field
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import ANY, Path
from ol_authoring._redaction.walk import Walk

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
    inventory.visit(event, EVENT, _Around((), _NO_KINDS, None))
    return inventory.pieces


def bytes_by_kind(event: dict[str, Any]) -> dict[str, int]:
    """The bytes of an event's content, by kind. A field of several kinds counts for each."""
    sizes: dict[str, int] = {}
    for piece in pieces_of(event):
        if piece.is_content:
            for kind in piece.kinds:
                sizes[kind] = sizes.get(kind, 0) + piece.size
    return sizes


@dataclass(slots=True)
class _Around:
    path: Path
    #: The kinds of the objects around the value.
    kinds: Kinds
    #: The path of the nearest of them that is not lineage, and so goes whole.
    whole: Path | None


class _Inventory(Walk[_Around]):
    """A walk that changes nothing, and collects the pieces."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[Piece] = []

    def needs_lineage(self, field: Field, at: _Around) -> bool:
        return at.whole is not None

    def visit_object(self, node: Any, field: Field, at: _Around) -> Any:
        if field.kinds != _LINEAGE:
            at = _Around(at.path, at.kinds | field.kinds, whole=at.path)
        self.changes_to(node, field, at)
        return node

    def visit_part(self, node: Any, key: str, value: Any, parent: Field, at: _Around) -> Any:
        field, step, around = parent.parts.get(key) or parent.entry_for(key), key, at.kinds
        if field.otherwise:
            field = field.for_value(value)
        if key not in parent.parts:
            if field.kinds == _LINEAGE:
                step = ANY
            elif parent.role != "facets":
                around |= _named(key, value)
        at = _Around((*at.path, step), around, at.whole)
        if field.is_free:  # it is one piece, whatever it holds
            return self.visit_single(value, field, at)
        return self.visit(value, field, at)

    def visit_single(self, value: Any, field: Field, at: _Around) -> Any:
        if field.values_in and (spans := field.values_in(str(value))):
            extra = sum(end - start for start, end in spans)
            self.pieces.append(Piece(at.path, VALUES.kinds, extra, is_inner=True))
        self._add(value, field, at)
        if field.is_free:
            self._add_named(value, at.path, at.kinds | field.kinds)
        return value

    def _add(self, value: Any, field: Field, at: _Around) -> None:
        path, around, whole = at.path, at.kinds, at.whole
        if field.kinds == _LINEAGE:
            if whole:
                self.pieces.append(Piece(whole, around, _size(path[-1], value), is_content=False))
            return
        size = _size(path[-1], value)
        if whole and field.is_required:
            path = whole
        is_stand_in = field.role == "run id" and str(value).startswith("withheld__")
        self.pieces.append(Piece(path, around | field.kinds, size, _is_content(value) and not is_stand_in))

    def _add_named(self, value: Any, path: Path, known: Kinds) -> None:
        """Add a piece for each key inside a free value that has more kinds by its name."""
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
    """The bytes of a part as the client writes it: `"key": value, `."""
    if isinstance(value, str):
        text = encode_basestring_ascii(value)
    elif isinstance(value, (dict, list)) and value:
        text = json.dumps(value, default=str)
    else:
        text = str(value)
    return len(str(key)) + len(text) + 6
