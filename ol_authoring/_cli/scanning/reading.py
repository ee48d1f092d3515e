"""Reads captured events one at a time, in a memory that does not grow with their number."""

from __future__ import annotations

import gzip
import io
import json
import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from ol_authoring._cli import paths
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import Place
from ol_authoring._core.text import text_stream

Event = dict[str, Any]

STANDARD_INPUT = "-"
MAX_CHARACTERS = 10_000_000

_GZIP = b"\x1f\x8b"
#: The first bytes of zip, bzip2, xz, Zstandard and tar.
_ARCHIVE = re.compile(rb"PK\x03\x04|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|.{256}\0ustar", re.DOTALL)
#: How an array of events starts, or an event that is indented over several lines.
_DOCUMENT = re.compile(r"\s*(?:\[\s*[{\]]|\{[ \t]*\n)")
_BETWEEN = re.compile(r"[\s,\[\]\ufeff\x1a]*")
#: What a cut can leave of a word, a number or an escape.
_PART_OF_A_VALUE = re.compile(r"[\w\\.+-]{0,12}\s*")
_BLANK = " \t\n\ufeff\x1a"
_DECODER = json.JSONDecoder()
_TOO_LONG = (
    f"this is longer than {MAX_CHARACTERS:,} characters. Write one event on each line, "
    "and keep each below that limit."
)


class Captured(NamedTuple):
    place: Place
    event: Event


class Unreadable(NamedTuple):
    place: Place
    #: The cause and the fix. It never quotes the text.
    message: str


class Captures:
    """The events of some files and folders, in their order."""

    def __init__(self, given: Sequence[str]) -> None:
        """Raises PolicyError for a wrong path, before anything is read."""
        self._files = list(dict.fromkeys(file for each in given for file in _files_of(each)))
        self._total = sum(_size(file) for file in self._files)
        self._done = 0
        self._raw: io.BufferedReader | None = None

    @property
    def share_read(self) -> float | None:
        """None if the input's size is unknown."""
        if not self._total or self._raw is None or not self._raw.seekable():
            return None
        return min((self._done + self._raw.tell()) / self._total, 1)

    def __iter__(self) -> Iterator[Captured | Unreadable]:
        for file in self._files:
            name = "standard input" if file == STANDARD_INPUT else file
            try:
                with ExitStack() as stack:
                    self._raw = stack.enter_context(_opened(file))
                    yield from _read(self._raw, name)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                yield Unreadable(Place(name), "this gzip file is cut off or damaged. Copy it again.")
            except OSError as error:
                yield Unreadable(Place(name), f"this cannot be read ({error.strerror}). Check its rights.")
            self._raw = None
            self._done += _size(file)


def _files_of(given: str) -> list[str]:
    if given == STANDARD_INPUT:
        return [given]
    path = paths.existing(given)
    if path.suffix == ".py":
        raise PolicyError(f"{given}: this is Python, not captured events. Give DAG files to --dags.")
    if not path.is_dir():
        return [str(path)]
    inside = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
    return sorted(str(path / file) for file in inside if not any(part.startswith(".") for part in file.parts))


def _size(file: str) -> int:
    try:
        return 0 if file == STANDARD_INPUT else Path(file).stat().st_size
    except OSError:  # reading it reports the fault
        return 0


def _opened(file: str) -> io.BufferedReader:
    if file == STANDARD_INPUT:
        return open(sys.stdin.fileno(), "rb", closefd=False)
    return Path(file).open("rb")


def _read(raw: io.BufferedReader, name: str) -> Iterator[Captured | Unreadable]:
    data = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
    if _ARCHIVE.match(data.peek(512)):
        return iter([Unreadable(Place(name), "this is an archive. Unpack it, and scan what it holds.")])
    text = text_stream(data)
    start = text.readline(MAX_CHARACTERS + 1)
    number = 1
    while start and not start.strip(_BLANK):
        start, number = text.readline(MAX_CHARACTERS + 1), number + 1
    if start.strip(_BLANK) == "[" or _DOCUMENT.match(start):
        return _in_document(text, start, Place(name, number))
    return _in_lines(text, start, Place(name, number))


def _in_lines(text: TextIO, line: str, first: Place) -> Iterator[Captured | Unreadable]:
    number = first.line
    while line:
        if len(line) > MAX_CHARACTERS:
            yield Unreadable(Place(first.name, number), _TOO_LONG)
            while line and not line.endswith("\n"):
                line = text.readline(MAX_CHARACTERS)
        elif bare := line.strip(_BLANK):
            yield from _in_line(bare, Place(first.name, number))
        line, number = text.readline(MAX_CHARACTERS + 1), number + 1


def _in_line(line: str, place: Place) -> Iterator[Captured | Unreadable]:
    """Two processes that append to one file can leave two events on a line."""
    at = 0
    while at < len(line):
        try:
            value, end = _DECODER.raw_decode(line, at)
        except (ValueError, RecursionError) as error:
            yield Unreadable(place, _cause(error, line, at))
            return
        if not isinstance(value, (dict, list)):
            yield Unreadable(place, _cause(None, line, at))
            return
        yield from _events_in(value, place)
        at = _next_value(line, end)


def _in_document(text: TextIO, held: str, first: Place) -> Iterator[Captured | Unreadable]:
    """For arrays and indented events. More than the longest event is held, so a failure is a real one."""
    at, number, is_whole = 0, first.line, False
    is_in_array = held.lstrip(_BLANK).startswith("[")
    while True:
        while not is_whole and len(held) - at <= MAX_CHARACTERS:
            more = text.read(MAX_CHARACTERS)
            held, at, is_whole = held[at:] + more, 0, not more
        start = _next_value(held, at)
        number += held.count("\n", at, start)
        place = Place(first.name, number)
        if start == len(held) and is_whole:
            if is_in_array and "]" not in held[at:]:
                yield Unreadable(place, "the array ends without its ], as if cut off. Copy the file again.")
            return
        if len(held) - start <= MAX_CHARACTERS and not is_whole:
            at = start
            continue
        try:
            value, at = _DECODER.raw_decode(held, start)
        except (ValueError, RecursionError) as error:
            is_too_long = not is_whole and _is_at_the_end(error, held)
            cause = _TOO_LONG if is_too_long else _cause(error, held, start)
            resumed = _next_event(held, start)
            if resumed is None:
                yield Unreadable(place, f"{cause} The rest of the file is not read.")
                return
            yield Unreadable(place, cause)
            at = resumed
        else:
            yield from _events_in(value, place)
        number += held.count("\n", start, at)


def _next_value(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    assert between  # it matches the empty string
    return between.end()


def _next_event(held: str, start: int) -> int | None:
    """Where the next line starts that opens an object, and is indented as the broken one is."""
    indent = held[held.rfind("\n", 0, start) + 1 : start]
    found = held.find(f"\n{'' if indent.strip() else indent}{{", start)
    return None if found < 0 else found


def _is_at_the_end(error: Exception, text: str) -> bool:
    if not isinstance(error, json.JSONDecodeError):
        return False
    return error.msg.startswith("Unterminated string") or bool(_PART_OF_A_VALUE.fullmatch(text, error.pos))


def _cause(error: Exception | None, text: str, start: int) -> str:
    if error is None or text[start] not in "{[":
        return "this is no JSON event. Give the file transport's output, with nothing before an event's {."
    if not isinstance(error, json.JSONDecodeError):
        return "this is nested too deep, or holds too long a number. Remove it."
    if _is_at_the_end(error, text):
        return "this event is cut off. If the file is still being written, scan it later."
    return f"this event is damaged ({error.msg}, column {error.colno}). Mend or remove it."


def _events_in(value: object, place: Place) -> Iterator[Captured | Unreadable]:
    """A backend's API returns events as an array, which Marquez puts under `events`."""
    if isinstance(value, dict) and isinstance(value.get("events"), list):
        value = value["events"]
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict) and _is_event(item):
            yield Captured(place, item)
        else:
            yield Unreadable(place, "this is JSON, but no OpenLineage event: it names no job. Remove it.")


def _is_event(value: Event) -> bool:
    about = value.get("job") or value.get("dataset")
    return isinstance(about, dict) and isinstance(about.get("name"), str)
