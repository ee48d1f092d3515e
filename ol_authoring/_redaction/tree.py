"""Reads and copies the parts of an event, which are attrs objects, dicts and lists in any mix."""

from __future__ import annotations

import copy
import operator
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar, cast

T = TypeVar("T")

SEQUENCES = (list, tuple, set, frozenset)
SINGLE = frozenset({str, int, float, bool})


def get(node: object, *path: str) -> Any:
    for name in path:
        node = node.get(name) if isinstance(node, dict) else getattr(node, name, None)
    return node


def items_at(node: object, *path: str) -> Iterable[Any]:
    found = get(node, *path)
    return found if isinstance(found, SEQUENCES) else ()


def is_object(node: object) -> bool:
    return isinstance(node, dict) or hasattr(type(node), "__attrs_attrs__")


def is_lazy(value: object) -> bool:
    """Whether this is a proxy of Airflow 2's context, which asks the database when anything looks at it."""
    return type(value).__name__ == "Proxy"


def parts_of(node: Any) -> Iterable[tuple[Any, Any]]:
    """The named parts of an object, as the OpenLineage client will serialize them."""
    if isinstance(node, dict):
        return node.items()
    return [(part.name, getattr(node, part.name, None)) for part in node.__attrs_attrs__]


def with_items(items: Any, new: list[Any]) -> Any:
    """A list of each item's replacement, or `items` itself if all stay. None removes an item."""
    if all(map(operator.is_, new, items)):
        return items
    return [item for item, old in zip(new, items, strict=True) if item is not None or old is None]


def changed(node: T, changes: Mapping[Any, Any]) -> T:
    """A copy with other values for some parts. None removes a part, as the client leaves it out."""
    if not changes:
        return node
    if isinstance(node, dict):
        kept = {key: value for key, value in {**node, **changes}.items() if value is not None}
        return cast("T", kept)
    twin = copy.copy(node)
    for name, value in changes.items():
        object.__setattr__(twin, name, value)
    return twin


def changed_at(node: T, path: tuple[str, ...], value: object) -> T:
    """A copy with another value for a part further down, which must exist."""
    first, *rest = path
    if rest:
        value = changed_at(get(node, first), tuple(rest), value)
    return changed(node, {first: value})
