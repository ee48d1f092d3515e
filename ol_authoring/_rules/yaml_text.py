"""Rules in YAML, with bounds on nesting and on what aliases expand to."""

from __future__ import annotations

from typing import Protocol

import yaml

from ol_authoring._core.errors import UnreadableError
from ol_authoring._rules import document
from ol_authoring._rules.document import Document

#: What a value costs against the size limit, beside its text.
_NODE_COST = 4


class _Mark(Protocol):
    """A position in the text, counted from 0. The C parser has a class of its own for it."""

    line: int
    column: int


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """The safe loader, except that it notices a key given twice."""

    def mapping(self, node: yaml.MappingNode) -> dict[str, object]:
        merged = self.construct_mapping(node, deep=True)
        own = document.mapping_of([(key, None) for key in self.own_keys[node]])
        if not isinstance(own, document.WithDuplicate):
            return dict(merged)
        own.clear()
        own.update(merged)
        return own

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Merging `<<` rewrites the node, and a key that overrides a merged one is no duplicate.
        self.own_keys.setdefault(node, [str(key.value) for key, _ in node.value])
        super().flatten_mapping(node)


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.mapping)


def read_yaml(text: str) -> Document:
    """Parse rule text, or raise UnreadableError with place, cause and fix."""
    try:
        _check_limits(text)
        loader = _Loader(text)
        loader.own_keys = {}
        root = loader.get_single_node()
        if root is None or root.value == "":
            raise UnreadableError("the file holds no rules, as if half written. Write [] for none.")
        entries = document.entries_of(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        raise _at(error.problem_mark, _cause(error)) from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        # PyYAML's constructors let their own errors out, as on the date 2024-13-45.
        cause = " ".join(str(error).split())
        raise UnreadableError(f"a value cannot be read ({cause}). Put it in quotes, or remove it.") from None
    nodes = [root]
    if isinstance(root, yaml.SequenceNode):
        nodes = root.value
    return Document(entries, [node.start_mark.line + 1 for node in nodes])


def _check_limits(text: str) -> None:
    """Measure the document with its aliases expanded, before anything is built."""
    anchors: dict[str | None, tuple[int, int]] = {}  # size and height
    opened: list[tuple[str | None, int]] = []  # anchor, and the size so far at its start
    heights, size = [0], 0
    for event in yaml.parse(text, _Loader):
        height = 0
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            heights.append(0)
            size += _NODE_COST
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            height = heights.pop() + 1
            anchors[anchor] = size - start, height
        elif isinstance(event, yaml.ScalarEvent):
            if not event.style and event.value[:1] and event.value[0] in document.CURLY_QUOTES:
                raise _at(event.start_mark, document.curly_quote_cause(event.value[0]))
            anchors[event.anchor] = len(event.value) + _NODE_COST, 0
            size += len(event.value) + _NODE_COST
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise _at(
                    event.start_mark,
                    f"*{event.anchor} is no alias of anything above. If it is text, quote it.",
                )
            size += anchors[event.anchor][0]
            height = anchors[event.anchor][1]
        heights[-1] = max(heights[-1], height)
        if len(opened) + height > document.MAX_DEPTH:
            raise _at(event.start_mark, document.TOO_DEEP)
        if size > 2 * document.MAX_BYTES:
            raise _at(event.start_mark, "aliases expand the policy past its size limit. Use fewer of them.")


def _at(mark: _Mark | None, cause: str) -> UnreadableError:
    if mark is None:
        return UnreadableError(cause)
    return UnreadableError(cause, mark.line + 1, mark.column + 1)


def _cause(error: yaml.MarkedYAMLError) -> str:
    problem = ", ".join(part for part in (error.context, error.problem) if part)
    if "escape" in problem:
        return f"{problem}. Double the backslash, or use single quotes."
    if "single document" in problem:
        return f"{problem}. Remove the '---' between rules."
    return f"{problem}. Indent with spaces, line up the keys of a rule, and quote text with special signs."
