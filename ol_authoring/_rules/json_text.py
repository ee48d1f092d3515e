"""Rules in JSON, as people type it.

The `json` module does the parsing. Text that it refuses is respelt token by token, where a token
has only one possible meaning, and parsed again.
"""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from itertools import accumulate

from ol_authoring._core.errors import UnreadableError
from ol_authoring._rules import document
from ol_authoring._rules.document import Document

# Closing marks are optional so that no match fails late, which keeps every scan linear.
_DOUBLE = r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"?'
_SINGLE = r"'[^'\\\n]*(?:\\.[^'\\\n]*)*'?"
_COMMENT = r"(?:#|//)[^\n]*|/\*[\s\S]*?(?:\*/|\Z)"
_TOKEN = re.compile(
    rf"(?P<string>r?(?:{_DOUBLE}|{_SINGLE}))|(?P<blank>{_COMMENT}|[^\S \t\r\n]|[\ufeff\u200b])"
    r"|(?P<word>[A-Za-z_]\w*)(?P<key>(?=[ \t]*:))?"
    r"|(?P<date>(?<![\w.])\d{1,4}[-/.]\d{1,2}[-/.]\d[\w:+.-]*)"
)
_CLOSED = re.compile(r"""r?(["'])((?:\\.|(?!\1)[^\\])*)\1""")
_LAST_COMMA = re.compile(rf"{_DOUBLE}|[\[{{,]\s*,|(,)(?=\s*[\]}}])")
_QUOTE_OR_ESCAPE = re.compile(r'"|\\.')
_QUOTES_IN_JSON = {'"': '\\"', "\\'": "'"}
_BETWEEN_RULES = re.compile(r"[\s,]*")
_STRING_OR_COMMENT = re.compile(f"{_DOUBLE}|{_SINGLE}|{_COMMENT}")
_STEPS = dict(zip(b"[{]}", (1, 1, -1, -1), strict=True))
_NO_BRACKETS = bytes(set(range(256)) - set(_STEPS))
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null", "TRUE": "true", "FALSE": "false"}
_MAX_DIGITS = 50


def _whole_number(text: str) -> int:
    return int(text[:_MAX_DIGITS])


_DECODER = json.JSONDecoder(object_pairs_hook=document.mapping_of, parse_int=_whole_number)


def read_json(text: str, *, with_lines: bool = False) -> Document:
    """Parse rule text, or raise UnreadableError with place, cause and fix."""
    if len(text) > document.MAX_BYTES or len(text.encode(errors="replace")) > document.MAX_BYTES:
        raise UnreadableError(document.TOO_LARGE)
    text = text.removeprefix("\ufeff")
    if not text.strip():
        return Document([])
    _check_depth(_STRING_OR_COMMENT.sub("", text))
    try:
        value, strict = _DECODER.decode(text), text
    except json.JSONDecodeError:
        value, strict = _decode_respelt(text)
    entries = document.entries_of(value)
    lines = []
    if with_lines and entries:
        lines = _first_lines(strict, len(entries))
    return Document(entries, lines, lenient=strict is not text)


def _check_depth(outside_strings: str) -> None:
    brackets = outside_strings.encode(errors="replace").translate(None, _NO_BRACKETS)
    if document.MAX_DEPTH + 1 in accumulate(map(_STEPS.__getitem__, brackets)):
        raise UnreadableError(document.TOO_DEEP)


def _decode_respelt(text: str) -> tuple[object, str]:
    # Where each change of length ends in the new text, and how far the texts differ from there on.
    ends, growths = [0], [0]

    def respell(token: re.Match[str]) -> str:
        new = _respelt(token)
        if len(new) != len(token[0]):
            growths.append(growths[-1] + len(new) - len(token[0]))
            ends.append(token.end() + growths[-1])
        return new

    strict = _LAST_COMMA.sub(_without_last_comma, _TOKEN.sub(respell, text))
    try:
        return _DECODER.decode(strict), strict
    except json.JSONDecodeError as error:
        document.check_no_conflict(text)
        at = error.pos - growths[bisect_right(ends, error.pos) - 1]
        line = text.count("\n", 0, at) + 1
        column = at - text.rfind("\n", 0, at)
        raise UnreadableError(_cause(error), line, column) from None


def _without_last_comma(found: re.Match[str]) -> str:
    """A space for a list's last comma. `_LAST_COMMA` also matches strings and doubled commas, which stay."""
    if found[1]:
        return " "
    return found[0]


def _respelt(token: re.Match[str]) -> str:
    text = token[0]
    if token["key"] is not None or token["date"]:
        return f'"{text}"'
    if token["word"]:
        return _PYTHON_WORDS.get(text, text)
    if token["string"]:
        return _in_double_quotes(text)
    if text.startswith("/*") and not text[2:].endswith("*/"):
        return text  # never closed, which the parser is left to trip over
    return re.sub(r"[^\n]", " ", text)


def _in_double_quotes(text: str) -> str:
    if text.startswith('"'):
        return text
    closed = _CLOSED.fullmatch(text)
    if closed is None:
        return text
    if text.startswith("r"):
        return json.dumps(closed[2], ensure_ascii=False)
    body = _QUOTE_OR_ESCAPE.sub(lambda found: _QUOTES_IN_JSON.get(found[0], found[0]), closed[2])
    return f'"{body}"'


def _cause(error: json.JSONDecodeError) -> str:
    rest = error.doc[error.pos :].strip()
    if not error.doc.strip():
        return "the text holds only comments. Write [] for no rules."
    if not rest:
        return "the text ends before the rules do. Add what is missing, and close every bracket."
    if rest[0] in document.CURLY_QUOTES:
        return document.curly_quote_cause(rest[0])
    if rest.startswith("```"):
        return document.CODE_FENCE
    if "escape" in error.msg:
        return "a backslash starts no valid escape. In a regex, double it: \\\\d for \\d."
    if error.msg.startswith(("Unterminated", "Invalid control")) or rest[0] == "'":
        return "a string is not closed on its line. Add the straight quote that ends it."
    if rest.startswith("/*"):
        return "a comment is never closed. End it with */."
    if error.msg == "Extra data":
        return "more text follows the rules. Put all rules in one pair of square brackets."
    if "',' delimiter" in error.msg:
        return f"a comma or a closing bracket is missing before {rest[:20]!r}. Add it."
    if "':' delimiter" in error.msg:
        return f"a colon is missing before {rest[:20]!r}. Put one between the key and its value."
    return f"{rest[:20]!r} cannot stand here. Put text in quotes, and write true or false without them."


def _first_lines(strict: str, count: int) -> list[int]:
    """The line on which each of the `count` rules in valid JSON starts."""
    at = len(strict) - len(strict.lstrip())
    if strict[at] == "[":
        at += 1
    lines = []
    line, counted = 1, 0
    for _ in range(count):
        gap = _BETWEEN_RULES.match(strict, at)
        assert gap  # it matches the empty string
        line += strict.count("\n", counted, gap.end())
        lines.append(line)
        counted = gap.end()
        _, at = _DECODER.raw_decode(strict, counted)
    return lines
