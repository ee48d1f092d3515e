"""Finds known values in text, in a time that grows with the sum of their sizes and not their product.

Only letters and digits are compared, in one case. So a value is found however a shell, SQL or a
template has quoted, spaced or capitalised it.
"""

from __future__ import annotations

import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from urllib.parse import quote

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import escape

from ol_authoring._core.patterns import Span
from ol_authoring._fields.field import REDACTED

#: A word of fewer letters is masked only where it stands alone, or "art" would be cut out of "start".
_SHORT_WORD = 8
#: The same for a number, or 12 would be cut out of every year.
_SHORT_NUMBER = 4
#: A longer value is looked for in pieces, which bounds the work at each place in a text.
_PIECE = 64
#: The letters by which pieces are looked up. A value with fewer is masked only as a whole text.
_HEAD = 2
_RUN = re.compile(r"[^\W_]+")
_NEVER_ESCAPED = re.compile(r"[\w./-]*", re.ASCII)
_ESCAPE_BEFORE = re.compile(r"(?:\\[nrt]|%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4})$")


class Masker:
    """Masks values. With `as_names`, each is masked only where it is a whole identifier.

    `also_as` gives another form in which a value can stand in a text.
    """

    def __init__(
        self, values: Iterable[str], *, as_names: bool = False, also_as: Callable[[str], str] = str
    ) -> None:
        self._as_names = as_names
        self._whole: set[str] = set()
        self._pieces: set[str] = set()
        self._lengths_by_head: dict[str, set[int]] = {}
        #: Values that are almost all punctuation, which are looked for as they stand.
        self._signs: set[str] = set()
        for value in set(values):
            for form in {value, also_as(value)}:
                self.add(form)

    def __call__(self, text: str) -> str:
        if not self._whole:
            return text
        if text.casefold() in self._whole:
            return REDACTED
        return REDACTED.join(map(self._masked, text.split(REDACTED)))

    def add(self, value: str) -> None:
        value = value.strip()
        if not value:
            return
        self._whole.add(value.casefold())
        if len(value) > _HEAD and len(_letters(value)) < _HEAD:
            self._signs.add(value)
        for letters in map(_letters, _spellings(value)):
            if len(letters) < _HEAD:
                continue
            last_start = max(len(letters) - _PIECE, 0)
            for start in (*range(0, last_start, _PIECE), last_start):
                piece = letters[start : start + _PIECE]
                self._pieces.add(piece)
                self._lengths_by_head.setdefault(piece[:_HEAD], set()).add(len(piece))

    def _masked(self, text: str) -> str:
        text = without_spans(text, self._spans(text))
        for signs in self._signs:
            text = text.replace(signs, REDACTED)
        return text

    def _spans(self, text: str) -> Iterator[Span]:
        letters = _letters(text)
        lengths_at, pieces = self._lengths_by_head.get, self._pieces
        found = [
            (at, piece)
            for at in range(len(letters) - 1)
            for length in lengths_at(letters[at : at + _HEAD], ())
            if (piece := letters[at : at + length]) in pieces
        ]
        if not found:
            return
        places = _Places(text)
        for at, piece in found:
            start, end = places.span(at, at + len(piece))
            if not self._is_part_of_more(piece, text, start, end):
                yield start, end

    def _is_part_of_more(self, piece: str, text: str, start: int, end: int) -> bool:
        if len(piece) == _PIECE:
            return False
        before, after = text[max(start - 1, 0) : start], text[end : end + 1]
        if _ESCAPE_BEFORE.search(text, max(start - 6, 0), start):
            before = ""
        if self._as_names:
            return any(_has_case(sign) or sign.isdigit() or sign == "_" for sign in before + after)
        if piece.isdigit():
            return len(piece) < _SHORT_NUMBER and (before.isdigit() or after.isdigit())
        if len(piece) < _SHORT_WORD and all(map(_has_case, piece)):
            return _has_case(before) or _has_case(after)
        return False


class _Places:
    """Where each of a text's letters and digits stands in it."""

    def __init__(self, text: str) -> None:
        self._runs = list(_RUN.finditer(text))
        self._offsets = [0, *accumulate(len(run[0].casefold()) for run in self._runs)]

    def span(self, start: int, end: int) -> Span:
        return self._of_letter(start)[0], self._of_letter(end - 1)[1]

    def _of_letter(self, at: int) -> Span:
        number = bisect_right(self._offsets, at) - 1
        run, offset = self._runs[number], self._offsets[number]
        if self._offsets[number + 1] - offset != len(run[0]):  # one case of ß has more letters
            return run.span()
        place = run.start() + at - offset
        return place, place + 1


def _letters(text: str) -> str:
    return "".join(_RUN.findall(text)).casefold()


def _has_case(sign: str) -> bool:
    """Scripts without case, such as Chinese, also put no spaces between their words."""
    return sign.lower() != sign.upper()


def _spellings(value: str) -> set[str]:
    """The value, and as Python, JSON, Jinja, URLs and HTML escape it."""
    if _NEVER_ESCAPED.fullmatch(value):
        return {value}
    in_url = quote(value, errors="replace")
    return {
        value,
        repr(value),
        json.dumps(value),
        str(htmlsafe_json_dumps(value)),
        in_url,
        in_url.replace("%20", "+"),
        in_url.replace("/", "%2F"),
        html.escape(value),
        str(escape(value)),
    }


def without_spans(text: str, spans: Iterable[Span]) -> str:
    """The spans come in the order of their starts. Those that touch get one mask."""
    kept, done = [], 0
    for start, end in _merged(spans):
        kept += [text[done:start], REDACTED]
        done = end
    return "".join(kept) + text[done:]


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
