"""Takes SQL, source lines, known values and task ids out of free text."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterable
from urllib.parse import quote

REDACTED = "[redacted]"
_MIN_LENGTH = 3
#: A shorter value is masked only as a whole word, or "art" would be cut out of "start".
_SUBSTRING_LENGTH = 8
#: A longer value is masked only as it stands, and as Python, JSON and URLs escape it.
_LOOSE_LENGTH = 200
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_BETWEEN_WORDS = r"(?:\\u[0-9a-f]{4}|\\[nrt]|%[0-9a-f]{2}|&#?\w{1,8};|[^A-Za-z0-9]){1,8}"

_NAME = r"""[\w"`\[\].{}$%]{1,200}"""
_SQL = re.compile(
    rf"""\b(?:
      select\s+(?:[*'\d(]|(?:distinct|top|case)\b|{_NAME}\s*(?:[,(|+*=-]|\s(?:from|as)\b))
    | (?:insert|merge|replace|upsert|copy)\s+(?:or\s+\w+\s+)?(?:into|overwrite)\b
    | update\s+{_NAME}\s+(?:(?:as\s+)?\w+\s+)?set\b
    | delete\s+from\b
    | with\s+(?:recursive\s+)?{_NAME}\s+as\s*\(
    | (?:create|alter|drop|truncate)\s+(?:\w+\s+){{0,4}}?
      (?:table|view|schema|database|index|user|role|function|procedure|stage|server|secret|extension)\s+\S
    | copy\s+{_NAME}\s*(?:\([^)]{{0,2000}}\)\s*)?(?:from|to)\s+(?:'|std|program)
    | (?:grant|revoke)\s+(?:all|select|insert|update|delete|usage|execute)\b
    | (?:call\s+{_NAME}\s*\(|unload\s*\(|pragma\s+\w+\s*[=(]|attach\s+database\b)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_SQL_WORDS = re.compile(
    r"select|into|overwrite|update|delete|with|create|alter|drop|truncate|copy|grant|revoke|call|unload"
    r"|pragma|attach"
)
_LITERAL = r"""(?:\"\"\"[\s\S]*?\"\"\"|'''[\s\S]*?'''|"(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*')"""
# Literals that follow each other, directly or joined by `+`, are one statement.
_LITERALS = re.compile(rf"{_LITERAL}(?:(?:\s|\\\n|\+[^\n\"']{{0,80}}\+|\+)*[rRfF]{{0,2}}{_LITERAL})*")
_SQL_STRING = re.compile(r"'((?:[^']|'')+)'")
# How PostgreSQL, SQLAlchemy, MySQL and SQLite quote a statement in an error.
_QUOTED_BY_DRIVER = re.compile(
    r"""(?<=\bLINE )\d+: .*|(?<=\[SQL: )[\s\S]*|(?<=\bQUERY: )[\s\S]*|(?<=\bnear )["'].*"""
)
_FRAME_SOURCE = re.compile(r'(?m)^((?: *\|)? *)(File ".*", line \d+.*\n)(?:\1 +.*\n|\1?\n(?=\1 {2}))*')
_WORD = re.compile(r"\w(?:[\w.-]*\w)?")
_ID_LIST = re.compile(r"\['[\w.-]+'(?:, '[\w.-]+')*\]")


def holds_sql(text: str) -> bool:
    # Most text has none of the words, and finding that out is far quicker than the full search.
    return len(text) > 7 and bool(_SQL_WORDS.search(text.lower()) and _SQL.search(text.replace("\\n", " ")))


def source_without_sql(source: str) -> str:
    """Replace the string literals that hold SQL, and keep the rest of the code."""
    if not _SQL_WORDS.search(source.lower()):
        return source
    return cut_at_sql(_LITERALS.sub(_literals_without_sql, source))


def _literals_without_sql(found: re.Match[str]) -> str:
    joined = "".join(literal.strip(literal[0]) for literal in re.findall(_LITERAL, found[0]))
    return f'"{REDACTED}"' if holds_sql(found[0]) or holds_sql(joined) else found[0]


def cut_at_sql(text: str) -> str:
    """Keep the text up to its first statement. Where a statement ends cannot be known."""
    found = _SQL.search(text.replace("\\n", "  "))
    return text[: found.start()] + REDACTED if found else text


def error_without_sql(text: str, statements: Iterable[str]) -> str:
    """An error may quote a statement whole, by the line, or just one of its literals."""
    parts = [part for sql in statements for part in (sql, *sql.splitlines(), *_SQL_STRING.findall(sql))]
    return cut_at_sql(_QUOTED_BY_DRIVER.sub(REDACTED, Masker(parts)(text)))


def traceback_without_source(trace: str) -> str:
    """Keep each frame's file and line, and drop the code that Python prints below it."""
    return _FRAME_SOURCE.sub(r"\1\2", trace)


class Masker:
    """Masks known values, also in another case and as JSON, URLs, HTML and shells escape them."""

    def __init__(self, values: Iterable[str]) -> None:
        self._whole = {stripped for value in values if (stripped := value.strip())}
        # Each value is searched for only in text that holds its longest word, which no escaping changes.
        self._by_word = [
            (max(_ASCII_WORD.findall(value), key=len, default="").lower(), value)
            for value in sorted(self._whole, key=len, reverse=True)
            if len(value) >= _MIN_LENGTH
        ]

    def __call__(self, text: str) -> str:
        if text in self._whole:
            return REDACTED
        lower = text.lower()
        for word, value in self._by_word:
            if word in lower:
                text = _masked(text, value)
        return text


def _masked(text: str, value: str) -> str:
    forms = [value, repr(value)[1:-1], json.dumps(value)[1:-1], quote(value)]
    if len(value) > _LOOSE_LENGTH:
        return functools.reduce(lambda rest, form: rest.replace(form, REDACTED), forms, text)
    patterns = [*map(re.escape, dict.fromkeys(forms))]
    if len("".join(words := _ASCII_WORD.findall(value))) >= _MIN_LENGTH:
        patterns.append(_BETWEEN_WORDS.join(words))
    pattern = "|".join(patterns)
    if len(value) < _SUBSTRING_LENGTH:
        pattern = rf"(?<![^\W_])(?:{pattern})(?![^\W_])"
    found = re.compile(pattern, re.IGNORECASE)
    return REDACTED.join(found.sub(REDACTED, part) for part in text.split(REDACTED))


def without_ids(text: str, hidden: frozenset[str], dag_id: str) -> str:
    """Drop hidden ids from a list that the provider has turned into text, and mask them in other text."""
    prefix = f"{dag_id}."
    words = _WORD.findall(text)
    if hidden.isdisjoint(words) and prefix not in text:
        return text
    if _ID_LIST.fullmatch(text):
        return str([item for item in text[2:-2].split("', '") if item not in hidden])
    return _WORD.sub(lambda m: REDACTED if {m[0], m[0].removeprefix(prefix)} & hidden else m[0], text)
