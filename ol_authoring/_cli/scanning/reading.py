"""Reads captured events one at a time, in a memory that does not grow with their number."""

from __future__ import annotations

import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

from ol_authoring._cli import paths
from ol_authoring._cli.scanning.parsing import Captured, Unreadable, events_in
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.places import Place
from ol_authoring._core.text import counted, listed, text_stream
from ol_authoring._fields.field import UNKNOWN
from ol_authoring._redaction import tree
from ol_authoring._redaction.walk import MAX_DEPTH, Walk

STANDARD_INPUT = "-"

_GZIP = b"\x1f\x8b"
#: The first bytes of zip, bzip2, xz, Zstandard and tar.
_ARCHIVE = re.compile(rb"PK\x03\x04|BZh\d|\xfd7zXZ|\x28\xb5\x2f\xfd|.{256}\0ustar", re.DOTALL)
_TOO_DEEP = f"a part of this event is nested over {MAX_DEPTH} deep, and is left out. Look at it yourself."
#: Of the lines before a file's first event, only so many are reported.
_FOREIGN_LINES = 1000
_NAMED_FILES = 5


class Captures:
    """The events of some files and folders, in their order."""

    def __init__(self, given: Sequence[str]) -> None:
        """Raises PolicyError for a wrong path, before anything is read."""
        self._files = list(dict.fromkeys(file for each in given for file in _files_of(each)))
        self._total = sum(_size(file) for file in self._files)
        self._done = 0
        self._without_events: list[str] = []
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
                    yield from self._sifted(_read(self._raw, name), name)
            except (EOFError, zlib.error, gzip.BadGzipFile):
                yield Unreadable(Place(name), "this gzip file is cut off or damaged. Copy it again.")
            except OSError as error:
                yield Unreadable(Place(name), f"this cannot be read ({error.strerror}). Check its rights.")
            self._raw = None
            self._done += _size(file)

    def notes(self) -> Iterator[str]:
        if files := self._without_events:
            yield f"Passed over {counted(len(files), 'file')} without events: {listed(files, _NAMED_FILES)}."

    def _sifted(self, items: Iterable[Captured | Unreadable], name: str) -> Iterator[Captured | Unreadable]:
        """Other text is a fault only in a file of events, and not in a log or a file of another sort."""
        rest = iter(items)
        foreign: list[Unreadable] = []
        for first in rest:
            if not (isinstance(first, Unreadable) and first.is_foreign):
                break
            if len(foreign) < _FOREIGN_LINES:
                foreign.append(first)
        else:
            if foreign:
                self._without_events.append(name)
            return
        for item in chain(foreign, [first], rest):
            if isinstance(item, Captured):
                yield from _within_depth(item)
            elif not (first.is_from_log and item.is_foreign):
                yield item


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
    return events_in(text_stream(data), name)


def _within_depth(item: Captured) -> Iterator[Captured | Unreadable]:
    if tree.is_deeper(item.event, MAX_DEPTH):
        yield Unreadable(item.place, _TOO_DEEP)
        item = item._replace(event=Walk[None]().visit(item.event, UNKNOWN, None))
    yield item
