"""What an event of plain JSON holds that is not lineage: where, of which kinds, and how many bytes."""

import json
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from json.encoder import encode_basestring_ascii
from typing import Any, NamedTuple

from ol_authoring._fields import kinds, shapes
from ol_authoring._fields.event import EVENT
from ol_authoring._fields.field import ENVELOPE, LINEAGE, REDACTED, UNKNOWN, VALUES, Field, free
from ol_authoring._fields.kinds import Kinds
from ol_authoring._fields.paths import ANY, Path

#: Text that should be a list of assets, and cannot be read as one. It may hold their extras.
UNREADABLE_LIST = free("unknown", "values")
_LINEAGE = LINEAGE.kinds
_NO_KINDS: Kinds = frozenset()
#: An event has each such list twice.
_parsed = lru_cache(64)(shapes.parse_list)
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


#: A single value, or all of a free one: its path, the value, its entry, the kinds that it has from the
#: objects and the key around it, the path of the nearest object that goes whole, its object, its key, and
#: that object's entry. It is a plain tuple, as `scan` makes a hundred for each event.
Leaf = tuple[Path, Any, Field, Kinds, Path | None, dict[str, Any], str, Field]


def leaves_of(event: dict[str, Any], *, with_frames: bool = False) -> list[Leaf]:
    """All but what is empty, and the lineage that is most of an event. Datasets' names are among them.

    `with_frames` adds the lineage inside objects that go whole, for their size.
    """
    leaves: list[Leaf] = []
    _add_object(leaves, event, EVENT, (), _NO_KINDS, None, with_frames)
    return leaves


def _add_object(
    leaves: list[Leaf],
    node: dict[str, Any],
    parent: Field,
    path: Path,
    around: Kinds,
    whole: Path | None,
    with_frames: bool,
) -> None:
    if parent.kinds != _LINEAGE:
        around, whole = around | parent.kinds, path
    parts = parent.parts
    skipped = _NO_KINDS if whole and with_frames else _plain_keys_of(parent)
    for key, value in node.items():
        kind = type(value)
        if kind is dict or kind is list:
            if not value:
                continue
        elif key in skipped or value is None or value == "[]":
            continue
        field, step, own = parts.get(key), key, around
        if field is None:
            field = parent.entry_for(key)
            if field.kinds == _LINEAGE:
                step = ANY
            elif parent.role != "facets":
                own = around | _named(key, value)
        if field.otherwise:
            field = field.for_value(value)
        if kind is dict and not field.is_free:
            _add_object(leaves, value, field, (*path, step), own, whole, with_frames)
        elif field.is_free or not (kind is list or field.parts or field.rest):
            is_wanted = field.kinds != _LINEAGE or field.role == "dataset name" or key == "uri"
            if is_wanted or (whole and with_frames) or (field.values_in and field.values_in(str(value))):
                leaves.append(((*path, step), value, field, own, whole, node, key, parent))
        else:
            _add_items(leaves, ((*path, step), value, field, own, whole, node, key, parent), with_frames)


def _add_items(leaves: list[Leaf], leaf: Leaf, with_frames: bool) -> None:
    """For a list, also one that has been turned into text, and for a value in an object's place."""
    path, value, field, around, whole, node, key, parent = leaf
    is_listed = field.role == "listed" and type(value) is str
    items = _parsed(value) if is_listed else value
    if type(items) is not list:
        if field.needs_parts:
            field = UNREADABLE_LIST if is_listed else UNKNOWN
        leaves.append((path, value, field, around, whole, node, key, parent))
    for item in items if type(items) is list else ():
        entry = field.for_value(item)
        if type(item) is dict and not entry.is_free:
            _add_object(leaves, item, entry, path, around, whole, with_frames)
        elif item is not None:
            _add_items(leaves, (path, item, entry, around, whole, node, key, parent), with_frames)


@cache
def _plain_keys_of(parent: Field) -> frozenset[str]:
    return frozenset(
        key for key, field in parent.parts.items() if field.is_mere_lineage and not field.values_in
    )


def pieces_of(leaves: Iterable[Leaf]) -> Iterator[Piece]:
    for path, value, field, around, whole, _, _, _ in leaves:
        if field.values_in and (spans := field.values_in(str(value))):
            yield Piece(path, VALUES.kinds, sum(end - start for start, end in spans), is_inner=True)
        if field.kinds != _LINEAGE:
            own = around | field.kinds if around else field.kinds
            is_content = _is_content(value) and not (
                field.role == "run id" and str(value).startswith("withheld__")
            )
            yield Piece(
                whole if whole and field.is_required else path, own, _size(path[-1], value), is_content
            )
            if field.is_free and type(value) in (dict, list):
                yield from _named_pieces(value, path, own)
        elif whole:
            yield Piece(whole, around, _size(path[-1], value), is_content=False)


def bytes_by_kind(leaves: Iterable[Leaf]) -> dict[str, int]:
    """The bytes of an event's content, by kind. A field of several kinds counts for each."""
    sizes: dict[str, int] = {}
    for _, own, size, is_content, _ in pieces_of(leaves):
        for kind in own if is_content else ():
            sizes[kind] = sizes.get(kind, 0) + size
    return sizes


def _named_pieces(value: Any, path: Path, known: Kinds) -> Iterator[Piece]:
    """One for each key inside a free value that has more kinds by its name."""
    if isinstance(value, list):
        for item in value:
            yield from _named_pieces(item, path, known)
    elif isinstance(value, dict):
        for key, part in value.items():
            if more := _named(key, part) - known:
                yield Piece(path, more, _size(key, part), _is_content(part), is_inner=True)
            if isinstance(part, (dict, list)):
                yield from _named_pieces(part, path, known | more)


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
