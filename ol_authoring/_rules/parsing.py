"""From a file or an option's text to the rules as they were written, in JSON or YAML as people type it.

The `json` module parses JSON. Text that it refuses is respelt where a token has only one possible meaning,
and parsed again. YAML would accept most such text too, but misread the backslashes in 'hr_\\d'.
"""

import json
import os
import re
import stat
import time
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, chain
from pathlib import Path
from typing import NamedTuple

import yaml

from ol_authoring._core.errors import UnreadableError, brief
from ol_authoring._core.text import text_of

MAX_BYTES = 5_000_000
MAX_DEPTH = 32
TOO_LARGE = "the rules are larger than 5 MB. Use regex rules to cover many DAGs at once."
TOO_DEEP = f"the rules are nested more than {MAX_DEPTH} deep. Check the brackets: a rule needs four levels."
CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e")
CURLY_QUOTE = 'this is a curly quote, as word processors type them. Replace it with a straight one (").'
_CONFLICT_MARKER = re.compile(r"^(?:<{7,}|={7,}|>{7,}|\|{7,})(?= |\r?$)", re.MULTILINE)


class Document(NamedTuple):
    #: The rules as they were written, not yet checked.
    entries: Sequence[object]
    #: The line on which each one starts, in a file.
    lines: Sequence[int] = ()
    #: Whether JSON text had to be respelt.
    lenient: bool = False


class Folded(str):
    """A text that stood on several lines, which YAML has joined with spaces."""


class Doubled(NamedTuple):
    """Stands for the first of two equal keys in a mapping, which no model then accepts."""

    key: object

    def __repr__(self) -> str:
        return f"{self.key!r}, which stands twice"


def mapping_of(pairs: Iterable[tuple[object, object]]) -> dict[object, object]:
    mapping: dict[object, object] = {}
    for key, value in pairs:
        if key in mapping:
            mapping[Doubled(key)] = mapping[key]
        mapping[key] = value
    return mapping


def check_no_conflict(text: str) -> None:
    """Raise UnreadableError at the first marker of a merge conflict."""
    if marker := _CONFLICT_MARKER.search(text):
        raise UnreadableError(
            f"{marker[0]} marks a merge conflict. Keep the lines that you want, and remove the markers.",
            text.count("\n", 0, marker.start()) + 1,
        )


def entries_of(value: object) -> Sequence[object]:
    """The rules in a parsed text. A wrong outer shape is unreadable: skipping it would lose every rule."""
    if isinstance(value, dict):
        if not ("scope" in value or "controls" in value) or any(isinstance(key, Doubled) for key in value):
            raise UnreadableError(
                f"the text is an object with the keys {brief(list(value))}. Write a list of rules."
            )
        return [value]
    if not isinstance(value, list):
        is_quoted = str(value).lstrip().startswith(("[", "{"))
        fix = "Remove the quotes around it." if is_quoted else "Write [] for none."
        raise UnreadableError(f"the text is {brief(value)}, not a list of rules. {fix}")
    if any(isinstance(entry, list) for entry in value):
        raise UnreadableError("the list of rules holds another list. Remove the inner brackets.")
    return value


# Closing marks are optional so that no match fails late, which keeps every scan linear.
_DOUBLE = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
_SINGLE = r"'[^'\\\n]*(?:\\.[^'\\\n]*)*'?"
_JSON_COMMENT = r"(?:#|//)[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TOKEN = re.compile(
    rf"(?P<string>r?(?:{_DOUBLE}|{_SINGLE}))|(?P<blank>{_JSON_COMMENT}|[^\S \t\r\n]|[\ufeff\u200b])"
    r"|(?P<word>[A-Za-z_]\w*)(?P<key>(?=[ \t]*:))?"
    r"|(?P<date>(?<![\w.])\d{1,4}[-/.]\d{1,2}[-/.]\d[\w:+.-]*)"
)
_PYTHON_STRING = re.compile(r"""(?:r|(?='))(["'])((?:\\.|(?!\1)[^\\])*)\1""")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null", "TRUE": "true", "FALSE": "false"}
_QUOTES_IN_JSON = {'"': '\\"', "\\'": "'"}
#: The group is a list's last comma. Strings and doubled commas are matched so that they stay.
_LAST_COMMA = re.compile(rf"{_DOUBLE}|[\[{{,]\s*,|(,)(?=\s*[\]}}])")
_NO_BRACKETS = re.compile(rf"""{_DOUBLE}|{_SINGLE}|{_JSON_COMMENT}|[^][{{}}"'#/]+|/""")
_RULE_START = re.compile(r"[^\s,[]")
#: By what stands at the place of an error, or else by the parser's message.
_JSON_CAUSES = {
    **dict.fromkeys(CURLY_QUOTES, CURLY_QUOTE),
    "```": "``` is a code fence, as Markdown has around an example. Remove it, and the closing one.",
    "/*": "a comment is never closed. End it with */.",
    "Invalid \\": "a backslash starts no valid escape. In a regex, double it: \\\\d for \\d.",
    **dict.fromkeys(("'", "Unterminated", "Invalid control"), "a string is not closed on its line. End it."),
    "Extra data": "more text follows the rules. Put all rules in one pair of square brackets.",
    "Expecting '": "a comma, a colon or a closing bracket is missing here. Add it.",
    "": "this cannot stand here. Put text in quotes, and write true or false without them.",
}
#: Python refuses a number with thousands of digits, and no rule needs more than a few.
_DECODER = json.JSONDecoder(object_pairs_hook=mapping_of, parse_int=lambda text: int(text[:50]))


def read_json(text: str, *, is_file: bool = False) -> Document:
    """Parse rule text, or raise UnreadableError with place, cause and fix. Only an option may be null."""
    if len(text.encode(errors="replace")) > MAX_BYTES:
        raise UnreadableError(TOO_LARGE)
    text = text.removeprefix("\ufeff")
    depths = accumulate(1 if bracket in "[{" else -1 for bracket in _NO_BRACKETS.sub("", text))
    if MAX_DEPTH + 1 in depths:
        raise UnreadableError(TOO_DEEP)
    try:
        value, strict = _DECODER.decode(text if text.strip() else "null"), text
    except json.JSONDecodeError:
        value, strict = _decode_respelt(text)
    if not is_file:
        return Document([] if value is None else entries_of(value), lenient=strict is not text)
    entries = entries_of(value)
    return Document(entries, _first_lines(strict, len(entries)))


def _decode_respelt(text: str) -> tuple[object, str]:
    strict = _LAST_COMMA.sub(lambda found: " " if found[1] else found[0], _TOKEN.sub(_respelt, text))
    try:
        return _DECODER.decode(strict), strict
    except json.JSONDecodeError as error:
        check_no_conflict(text)
        at = error.pos
        for token in _TOKEN.finditer(text):  # from a place in the respelt text to that in the written one
            if token.start() >= at:
                break
            at = max(token.start(), at + len(token[0]) - len(_respelt(token)))
        raise UnreadableError(_json_cause(error), error.lineno, at - text.rfind("\n", 0, at)) from None


def _respelt(token: re.Match[str]) -> str:
    text = token[0]
    if token["key"] is not None or token["date"]:
        return f'"{text}"'
    if token["blank"] and (text[2:].endswith("*/") or not text.startswith("/*")):
        return re.sub(r"[^\n]", " ", text)
    if string := _PYTHON_STRING.fullmatch(text):
        if text.startswith("r"):
            return json.dumps(string[2], ensure_ascii=False)
        body = re.sub(r'"|\\.', lambda found: _QUOTES_IN_JSON.get(found[0], found[0]), string[2])
        return f'"{body}"'
    return _PYTHON_WORDS.get(text, text)


def _json_cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not rest:
        return "the text ends before the rules do. Close every bracket, or write [] for no rules."
    return next(
        _JSON_CAUSES[key] for key in _JSON_CAUSES if rest.startswith(key) or error.msg.startswith(key)
    )


def _first_lines(strict: str, count: int) -> list[int]:
    """The line on which each of the `count` rules in valid JSON starts."""
    lines, line, start, end = [], 1, 0, 0
    for _ in range(count):
        found = _RULE_START.search(strict, end)
        assert found
        line += strict.count("\n", start, found.start())
        lines.append(line)
        start = found.start()
        _, end = _DECODER.raw_decode(strict, start)
    return lines


#: What a value costs against the size limit, beside its text.
_NODE_COST = 4
#: By a part of the parser's message.
_YAML_FIXES = {
    "escape": "Double the backslash, or use single quotes.",
    "another document": "Remove the --- between rules.",
    "cannot start any token": "Indent with spaces, not tabs, remove any ```, or put the text in quotes.",
    "flow": "Close each bracket, and put a text with special characters in single quotes.",
    "": "Line up the keys of a rule, type no no-break spaces, and put text with : or * in single quotes.",
}
_TAG = "tag:yaml.org,2002:"


class _YamlLoader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """The safe loader, except that it limits the depth and notices a key that is given twice."""

    depth = 0

    def descend_resolver(self, parent: yaml.Node, index: object) -> None:
        """It is called on the way into each node. The C parser would recurse until it crashes."""
        self.depth += 1
        if self.depth > MAX_DEPTH + 1:
            raise _error_at(parent.start_mark, TOO_DEEP)

    def ascend_resolver(self) -> None:
        self.depth -= 1

    def mapping(self, node: yaml.MappingNode) -> object:
        if len({key.value for key, _ in node.value}) < len(node.value):
            return mapping_of(self.construct_pairs(node, deep=True))
        return self.construct_mapping(node, deep=True)  # a key that overrides one from `<<` is no duplicate

    def text(self, node: yaml.ScalarNode) -> str:
        if not node.style and node.value.startswith(CURLY_QUOTES):
            raise _error_at(node.start_mark, CURLY_QUOTE)
        written = self.lines[node.start_mark.line : node.end_mark.line + 1]
        is_folded = len(written) > 1 and " " in node.value and not any(node.value in line for line in written)
        return Folded(node.value) if is_folded else str(node.value)


_YamlLoader.add_constructor(f"{_TAG}map", _YamlLoader.mapping)
_YamlLoader.add_constructor(f"{_TAG}str", _YamlLoader.text)
_YamlLoader.add_constructor(f"{_TAG}timestamp", _YamlLoader.text)  # or 2027-02-30 would cost the whole file


def read_yaml(text: str) -> Document:
    """Parse rule text, or raise UnreadableError with place, cause and fix."""
    check_no_conflict(text)  # first, as markers inside a list of texts can be valid YAML
    try:
        loader = _YamlLoader(text)
        loader.lines = text.split("\n")
        root = loader.get_single_node()
        if root is None:
            raise UnreadableError("the file holds no rules, as if half written. Write [] for none.")
        if "&" in text and _expanded_size(root) > 2 * MAX_BYTES:
            raise UnreadableError("aliases expand the rules past their size limit. Use fewer of them.")
        entries = entries_of(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        # The parser may trip only lines later, so the place where the faulty part begins is given too.
        start = f" from line {error.context_mark.line + 1}" if error.context_mark else ""
        cause = f"{error.context}{start}, {error.problem}" if error.context else str(error.problem)
        fix = next(fix for part, fix in _YAML_FIXES.items() if part in cause)
        raise _error_at(error.problem_mark, f"{cause}. {fix}") from None
    except RecursionError:  # by way of aliases
        raise UnreadableError(TOO_DEEP) from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, AttributeError) as error:
        cause = " ".join(str(error).split())  # PyYAML's constructors let their own errors out
        raise UnreadableError(f"a value cannot be read ({cause}). Put it in quotes, or remove it.") from None
    nodes = root.value if isinstance(root, yaml.SequenceNode) else [root]
    return Document(entries, [node.start_mark.line + 1 for node in nodes])


def _expanded_size(root: yaml.Node) -> int:
    @cache  # an alias is its anchor's very node
    def size(node: yaml.Node) -> int:
        if isinstance(node, yaml.ScalarNode):
            return _NODE_COST + len(node.value)
        children = chain.from_iterable(node.value) if isinstance(node, yaml.MappingNode) else node.value
        return _NODE_COST + sum(map(size, children))

    return size(root)


def _error_at(mark: yaml.Mark | None, cause: str) -> UnreadableError:
    return UnreadableError(cause, mark.line + 1, mark.column + 1) if mark else UnreadableError(cause)


#: How long a YAML file must have been left alone. Unlike text in brackets, its first half can be valid.
_SETTLE_SECONDS = 0.5
_MAX_WAITS = 2
_STARTS_AS_JSON = re.compile(r"(?:\s|#[^\n]*\n)*(?:[\[{]|/[/*])")

#: The inode, size and times of the file that was last waited for. A clock that is ahead costs one wait so.
_waited_for: tuple[int, ...] = ()


def load_file(path: str) -> bytes:
    """What the file holds, or UnreadableError. A YAML file that has just changed gets a moment to settle."""
    global _waited_for
    for waits in range(_MAX_WAITS + 1):
        content, status = _read_file(path)
        version = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        age = time.time() - min(status.st_mtime, status.st_ctime)  # the first can be set to the future
        has_settled = age >= _SETTLE_SECONDS or version == _waited_for
        if has_settled or _STARTS_AS_JSON.match(text_of(content, errors="replace")):
            return content
        if waits < _MAX_WAITS:
            time.sleep(_SETTLE_SECONDS - max(age, 0))
            _waited_for = version
    raise UnreadableError("the file is still being written. Write a new file and rename it into place.")


def _read_file(path: str) -> tuple[bytes, os.stat_result]:
    try:
        file = Path(path).expanduser()
        if not stat.S_ISREG(file.stat().st_mode):  # opening a pipe would wait for a writer
            raise UnreadableError("this is no regular file. Give the path of a JSON or YAML file.")
        with file.open("rb") as opened:
            return opened.read(MAX_BYTES + 1), os.fstat(opened.fileno())
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableError(f"the file cannot be read ({cause}). Check the path and its rights.") from None


def parse_file(path: str, content: bytes) -> Document:
    """The rules in a file's bytes, or UnreadableError."""
    if len(content) > MAX_BYTES:
        raise UnreadableError(TOO_LARGE)
    try:
        text = text_of(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"the file is not valid {error.encoding}. Save it as UTF-8.", line) from None
    if not text.strip():
        raise UnreadableError("the file is empty, as if half written. Write [] for no rules.")
    suffix = Path(path).suffix.lower()
    if suffix == ".json" or (suffix not in (".yaml", ".yml") and _STARTS_AS_JSON.match(text)):
        return read_json(text, is_file=True)
    return read_yaml(text)
