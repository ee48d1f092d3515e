"""Reads and copies the parts of an event, which are attrs objects, dicts and lists in any mix."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from ol_authoring._core.errors import PolicyError

T = TypeVar("T")

_MAX_DEPTH = 40
_LEAVES = frozenset({type(None), bool, int, float})


def get(node: object, name: str) -> Any:
    return node.get(name) if isinstance(node, dict) else getattr(node, name, None)


def fields(node: object) -> Mapping[Any, Any] | None:
    """The named parts of a node, as the OpenLineage client will serialize them."""
    if isinstance(node, dict):
        return node
    declared = getattr(type(node), "__attrs_attrs__", None)
    return None if declared is None else {field.name: getattr(node, field.name, None) for field in declared}


def changed(node: T, changes: Mapping[Any, Any]) -> T:
    """A copy with other values for some parts. None removes a part, as the client leaves it out."""
    if not changes:
        return node
    if isinstance(node, dict):
        kept = {key: new for key, old in node.items() if (new := changes.get(key, old)) is not None}
        return cast("T", kept)
    twin = copy.copy(node)
    for name, value in changes.items():
        object.__setattr__(twin, name, value)
    return twin


class Rewriter(NamedTuple):
    """Rewrites a tree, and shares with it every part that stays as it is."""

    #: Gives the text that may leave, or the same object if all of it may.
    text: Callable[[str], str] = lambda text: text
    drops_key: Callable[[str], object] = lambda key: False
    drops_node: Callable[[object], bool] = lambda node: False

    def __call__(self, node: Any, keep: frozenset[str] = frozenset(), depth: int = 0) -> Any:
        """`keep` names the parts of `node` itself that are left alone."""
        if isinstance(node, str):
            return self.text(node)
        if depth > _MAX_DEPTH:
            raise PolicyError(
                "it holds objects that refer back to themselves, which can be neither redacted nor sent. "
                "With full task info, a function that takes the whole context as **kwargs causes this: "
                "name the arguments that it needs."
            )
        if isinstance(node, (list, tuple, set, frozenset)):
            items = [self(item, depth=depth + 1) for item in node if not self.drops_node(item)]
            same = len(items) == len(node) and all(a is b for a, b in zip(items, node, strict=True))
            return node if same else items
        changes = {}
        for key, value in (fields(node) or {}).items():
            if type(value) in _LEAVES or key in keep:
                continue
            if isinstance(key, str) and self.drops_key(key):
                new = None
            elif isinstance(value, str):
                new = self.text(value)
            else:
                new = None if self.drops_node(value) else self(value, depth=depth + 1)
            if new is not value:
                changes[key] = new
        return changed(node, changes)
