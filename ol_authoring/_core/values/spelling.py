"""How tables and messages write the value of a control."""

from __future__ import annotations

from collections.abc import Mapping

from ol_authoring._core.values import Value


def items_of(value: Value) -> tuple[str, ...] | None:
    """The parts that a table lists one by one. None for a single value."""
    if isinstance(value, tuple):  # first, as a new process takes long to learn that a tuple is no Mapping
        return value
    if isinstance(value, Mapping):
        return tuple(f"{pattern} -> {new}" for pattern, new in value.items())
    return None


def spell(value: Value) -> str:
    """The value as rules and tables write it."""
    items = items_of(value)
    if items is None:
        return str(value).lower()
    return f"[{', '.join(items)}]"


def as_code(value: Value) -> str:
    """The value as DAG code writes it."""
    if isinstance(value, tuple):
        return repr(list(value))
    return repr(value)
