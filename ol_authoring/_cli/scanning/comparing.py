"""An event before and after redaction, as one line for each value."""

from __future__ import annotations

import json
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from ol_authoring._fields.field import ENVELOPE

Sign = Literal[" ", "-", "+"]


class Leaf(NamedTuple):
    sign: Sign
    #: As a policy writes it, but with the place of each item in its list.
    path: str
    value: object

    def __str__(self) -> str:
        return f"{self.sign} {self.path}: {json.dumps(self.value, ensure_ascii=False)}"


def compared(before: Any, after: Any, path: str = "") -> Iterator[Leaf]:
    if before == after:
        yield from leaves(before, " ", path)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            if key in before and key in after:
                yield from compared(before[key], after[key], _joined(path, key))
            elif key in before:
                yield from leaves(before[key], "-", _joined(path, key))
            else:
                yield from leaves(after[key], "+", _joined(path, key))
    elif isinstance(before, list) and isinstance(after, list):
        yield from _of_lists(before, after, path)
    else:
        yield from leaves(before, "-", path)
        yield from leaves(after, "+", path)


def leaves(node: Any, sign: Sign, path: str = "") -> Iterator[Leaf]:
    """Empty parts are left out, and so are the two URLs that every facet has."""
    if isinstance(node, dict):
        for key, part in node.items():
            yield from leaves(part, sign, _joined(path, key))
    elif isinstance(node, list):
        for number, item in enumerate(node):
            yield from leaves(item, sign, f"{path}[{number}]")
    elif node is not None and not path.endswith(ENVELOPE):
        yield Leaf(sign, path, node)


def _of_lists(before: list[Any], after: list[Any], path: str) -> Iterator[Leaf]:
    """Items are paired by their place, or where some have gone, by their names."""
    blocks: list[tuple[str, int, int, int, int]] = [("equal", 0, len(before), 0, len(after))]
    if len(before) != len(after):
        blocks = list(SequenceMatcher(None, [*map(_name_of, before)], [*map(_name_of, after)]).get_opcodes())
    for tag, start, end, new_start, new_end in blocks:
        for number in range(start, end):
            if tag == "equal":
                yield from compared(before[number], after[new_start + number - start], f"{path}[{number}]")
            else:
                yield from leaves(before[number], "-", f"{path}[{number}]")
        for number in range(new_start, new_end) if tag != "equal" else ():
            yield from leaves(after[number], "+", f"{path}[{number}]")


def _name_of(item: Any) -> str:
    if isinstance(item, dict) and "name" in item:
        item = item.get("namespace"), item["name"]
    return json.dumps(item)


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
