"""Rules in YAML, with bounds on nesting and on what aliases expand to."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Protocol

import yaml

from ol_authoring._core.errors import UnreadableError, brief
from ol_authoring._rules import document
from ol_authoring._rules.document import Document

#: What a value costs against the size limit, beside its text.
_NODE_COST = 4
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
#: Escapes in double quotes that give a character which nobody sees. Others give a control character.
_UNSEEN = {
    r"\_": ("\xa0", "a no-break space"),
    r"\N": ("\x85", "a line break"),
    r"\L": ("\u2028", "a line separator"),
    r"\P": ("\u2029", "a paragraph separator"),
}
_STRAYS = (
    (re.compile(r" *(```)"), document.CODE_FENCE),
    (re.compile(r" *(\t)"), "a tab cannot indent YAML. Replace it with spaces."),
    (re.compile("[^#'\"\xa0]*(\xa0)"), "this is a no-break space, as web pages have. Type a plain one."),
)
#: The values of these keys stay text. YAML would refuse a whole file for 2027-02-30, and prose may be folded.
_AS_TYPED = ("expires", "description")
_PLAIN = "!plain"
_NULL = "tag:yaml.org,2002:null"
_VERBOSE_REGEX = re.compile(r"\(\?[a-z]*x")


class _Mark(Protocol):
    """A position in the text, counted from 0. The C parser has a class of its own for it."""

    line: int
    column: int


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """The safe loader, except that it notices a key given twice, and notes where each text stands."""

    def mapping(self, node: yaml.MappingNode) -> dict[str, object]:
        for key, value in node.value:
            if key.value in _AS_TYPED and isinstance(value, yaml.ScalarNode) and value.tag != _NULL:
                value.tag = _PLAIN
        merged = self.construct_mapping(node, deep=True)
        own = document.mapping_of([(key, None) for key in self.own_keys[node]])
        if not isinstance(own, document.WithDuplicate):
            return dict(merged)
        own.clear()
        own.update(merged)
        return own

    def text(self, node: yaml.ScalarNode) -> str:
        self.texts.append(node)
        return str(self.construct_scalar(node))

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        # Merging `<<` rewrites the node, and a key that overrides a merged one is no duplicate.
        self.own_keys.setdefault(node, [str(key.value) for key, _ in node.value])
        super().flatten_mapping(node)


_Loader.add_constructor("tag:yaml.org,2002:map", _Loader.mapping)
_Loader.add_constructor("tag:yaml.org,2002:str", _Loader.text)
_Loader.add_constructor(_PLAIN, _Loader.construct_scalar)


def read_yaml(text: str) -> Document:
    """Parse rule text, or raise UnreadableError with place, cause and fix."""
    document.check_no_conflict(text)  # first, as markers inside a list of texts can be valid YAML
    lines = _LINE_BREAK.split(text)
    try:
        _check_limits(text)
        loader = _Loader(text)
        loader.own_keys, loader.texts = {}, []
        root = loader.get_single_node()
        if root is None or root.value == "":
            raise UnreadableError("the file holds no rules, as if half written. Write [] for none.")
        entries = document.entries_of(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        raise _unreadable(error, lines) from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        # PyYAML's constructors let their own errors out, as on the date 2024-13-45.
        cause = " ".join(str(error).split())
        raise UnreadableError(f"a value cannot be read ({cause}). Put it in quotes, or remove it.") from None
    nodes = [root]
    if isinstance(root, yaml.SequenceNode):
        nodes = root.value
    warnings = [
        (node.start_mark.line + 1, message) for node in loader.texts for message in _changes_to(node, lines)
    ]
    return Document(entries, [node.start_mark.line + 1 for node in nodes], warnings=warnings)


def _changes_to(node: yaml.ScalarNode, lines: list[str]) -> Iterator[str]:
    """A message for each way in which YAML has made a text differ from what it looks like."""
    if node.start_mark.line == node.end_mark.line and node.value.isascii():
        return
    written = _as_written(node, lines)
    for escape, (character, name) in _UNSEEN.items():
        if node.style == '"' and character in node.value and escape in "".join(written):
            yield (
                f"in double quotes YAML reads {escape} as {name}, so the text is {brief(node.value)}. "
                "Remove the backslash, or use single quotes."
            )
    typed_spaces = sum(line.strip().count(" ") for line in written)
    is_folded = len(written) > 1 and node.style != "|"
    if is_folded and node.value.count(" ") > typed_spaces and not _VERBOSE_REGEX.match(node.value):
        yield (
            f"YAML joins the lines of a text with a space, so the text is {brief(node.value)}. "
            "Write it on one line, or in double quotes with a backslash at the end of each line."
        )


def _as_written(node: yaml.ScalarNode, lines: list[str]) -> list[str]:
    """The part of each line that a text takes up."""
    written = lines[node.start_mark.line : node.end_mark.line + 1]
    if node.end_mark.line < len(lines):  # a block can end on the line after the file's last
        written[-1] = written[-1][: node.end_mark.column]
    written[0] = written[0][node.start_mark.column :]
    if node.style == ">":  # the first line holds only that sign, and perhaps a comment
        return written[1:]
    return written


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
            raise _at(event.start_mark, "aliases expand the rules past their size limit. Use fewer of them.")


def _at(mark: _Mark | None, cause: str) -> UnreadableError:
    if mark is None:
        return UnreadableError(cause)
    return UnreadableError(cause, mark.line + 1, mark.column + 1)


def _unreadable(error: yaml.MarkedYAMLError, lines: list[str]) -> UnreadableError:
    """The parser does not name a stray character, and may trip only on the line after it."""
    marked = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
    for line in (*marked, *(line - 1 for line in marked)):
        for stray, cause in _STRAYS:
            if 0 <= line < len(lines) and (found := stray.match(lines[line])):
                return UnreadableError(cause, line + 1, found.start(1) + 1)
    last_line = len("\n".join(lines).rstrip().split("\n"))
    if error.problem_mark and error.problem_mark.line >= last_line:
        cause = (
            "the text ends in the middle of a rule. It is cut off, or lacks a colon, a bracket or a quote."
        )
        return UnreadableError(cause, min(*(line + 1 for line in marked), last_line))
    return _at(error.problem_mark, _cause(error))


def _cause(error: yaml.MarkedYAMLError) -> str:
    problem = ", ".join(part for part in (error.context, error.problem) if part)
    if "escape" in problem:
        return f"{problem}. Double the backslash, or use single quotes."
    if "mapping values" in problem:
        return f"{problem}. Quote a text that has a colon in it, and line up the keys of a rule."
    if "single document" in problem:
        return f"{problem}. Remove the '---' between rules."
    return (
        f"{problem}. Indent with spaces, line up the keys of a rule, and quote text with special characters."
    )
