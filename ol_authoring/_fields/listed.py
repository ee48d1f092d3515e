"""Reads back a list that the provider has turned into text with `str()`."""

from __future__ import annotations

import ast
import re

_STRING_OR_REPR = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|(<[^<>]*>)""")
_ESCAPE = re.compile(r"\\[nrt]")


class _Shown(str):
    """An object that is no literal, as the list showed it."""

    def __repr__(self) -> str:
        return str(self)


def parse(text: str) -> list[object] | None:
    """The items, of which `str()` makes such a text again. None if it is no list."""
    if text == "[]":
        return []
    if "<" in text:
        text = _STRING_OR_REPR.sub(lambda found: repr(found[1]) if found[1] else found[0], text)
    try:
        value = _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, list) else None


def with_spaces_for_escapes(text: str) -> str:
    """In such a text a line break or a tab is an escape, whose letter is joined to the next word."""
    return _ESCAPE.sub(" ", text)


def _value(node: ast.expr) -> object:
    if isinstance(node, ast.Constant):
        return node.value
    if isinstance(node, ast.List):
        return [_value(item) for item in node.elts]
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: _value(value) for key, value in pairs if isinstance(key, ast.Constant)}
    return _Shown(ast.unparse(node))
