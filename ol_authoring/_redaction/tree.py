"""Reads and copies the parts of an event, which are attrs objects, dicts and lists in any mix."""

import copy
import json
import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeGuard, TypeVar, cast

T = TypeVar("T")

SEQUENCES = (list, tuple, set, frozenset)
#: Python refuses to write much larger ones, unless it is told to.
_MAX_BITS = 10_000


def get(node: object, *path: str) -> Any:
    for name in path:
        node = dict.get(node, name) if isinstance(node, dict) else getattr(node, name, None)
    return node


def text_at(node: object, *path: str) -> str:
    """Empty if there is nothing, or anything other than text."""
    found = get(node, *path)
    return found if isinstance(found, str) else ""


def items_at(node: object, *path: str) -> Iterable[Any]:
    found = get(node, *path)
    return found if isinstance(found, SEQUENCES) else ()


def is_object(node: object) -> bool:
    return isinstance(node, dict) or hasattr(type(node), "__attrs_attrs__")


def is_lazy(value: object) -> bool:
    """Whether this is a proxy of Airflow 2's context, which asks the database when anything looks at it."""
    return type(value).__name__ == "Proxy"


def is_number(value: object) -> TypeGuard[float]:
    if isinstance(value, int):
        return not isinstance(value, bool) and value.bit_length() <= _MAX_BITS
    return isinstance(value, float)


def is_single(value: object) -> bool:
    """Whether it is one of JSON's own single values. It does not look into a lazy one."""
    return type(value) in (str, bool, float) or (type(value) is int and is_number(value))


def with_text_keys(node: dict[Any, Any]) -> dict[Any, Any]:
    """A plain dict with its keys as JSON writes them, and without any that it cannot."""
    if type(node) is dict and {str}.issuperset(map(type, node)):
        return node
    return {
        key if isinstance(key, str) else json.dumps(key): value
        for key, value in parts_of(node)
        if isinstance(key, (str, bool)) or is_number(key) or key is None
    }


def parts_of(node: Any) -> Iterable[tuple[Any, Any]]:
    """The named parts of an object, as the OpenLineage client will serialize them."""
    if isinstance(node, dict):
        return dict.items(node)  # the provider's dicts have attributes, and one can be called `items`
    return [(part.name, getattr(node, part.name, None)) for part in node.__attrs_attrs__]


def singles_in(node: object) -> Iterator[tuple[object, Any]]:
    """The single values at any depth, each with the nearest key above it, also if a part holds itself."""
    waiting: list[tuple[object, Any]] = [(None, node)]
    seen = set()
    while waiting:
        key, value = waiting.pop()
        if type(value) is str:
            yield key, value
        elif is_lazy(value) or id(value) in seen:
            continue
        elif is_object(value):
            seen.add(id(value))
            waiting += parts_of(value)
        elif isinstance(value, SEQUENCES):
            seen.add(id(value))
            waiting += ((key, item) for item in value)
        else:
            yield key, value


def texts_in(node: object) -> Iterator[str]:
    return (value for _, value in singles_in(node) if isinstance(value, str))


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
