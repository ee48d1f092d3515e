"""Standard output for results, standard error for remarks, and neither for anything else."""

import io
import os
import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TextIO

from ol_authoring._core.errors import Finding, PolicyError
from ol_authoring._core.text import printable

WIDTH = 80
_COLOURS = {"error": "red", "warning": "yellow"}


class Stream:
    """Writes lines. Ids, paths and messages come from others, so every line is made printable."""

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._coloured = file.isatty() and os.environ.get("TERM") != "dumb" and not os.environ.get("NO_COLOR")

    def line(self, text: str = "", style: str = "") -> None:
        """`style` is one of rich's, such as "red" or "bold"."""
        text = printable(text)
        if self._coloured:
            from rich.style import Style

            text = Style.parse(style).render(text)
        self.raw(f"{text}\n")

    def paragraph(self, text: str, style: str = "", *, indent: int = 0, hang: int = 0) -> None:
        text = printable(text)
        first, rest = " " * indent, " " * (indent + hang)
        if indent + len(text) <= WIDTH:
            self.line(first + text, style)
            return
        for line in textwrap.wrap(
            text, WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
        ):
            self.line(line, style)

    def raw(self, text: str) -> None:
        """For text that is escaped already, such as JSON."""
        try:
            self._file.write(text)
            self._file.flush()
        except BrokenPipeError:
            pass  # as after `| head`; the exit status still counts
        except OSError as error:
            raise PolicyError(
                f"the output cannot be written ({error.strerror}). Free some space, or send it elsewhere."
            ) from None

    def document(self, text: str) -> None:
        """For a whole file, which is in UTF-8 whatever the locale."""
        if isinstance(self._file, io.TextIOWrapper):
            self._file.reconfigure(encoding="utf-8", errors="backslashreplace")
        self.raw(text)

    def notes(self, notes: Iterable[object]) -> None:
        for note in notes:
            self.paragraph(f"note: {note}", hang=6)

    def findings(self, findings: Iterable[Finding]) -> None:
        for finding in findings:
            # Never wrapped, so that an editor can follow the place.
            self.line(f"{finding.place}: {finding.severity}: {finding.code}", _COLOURS[finding.severity])
            self.paragraph(finding.message, indent=4)

    def fileno(self) -> int:
        return self._file.fileno()


class Console(NamedTuple):
    out: Stream
    err: Stream


@contextmanager
def opened(*, verbose: bool) -> Iterator[Console]:
    """Takes over the descriptors themselves, which log handlers and child processes write to as well."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:  # it takes the place of one that is closed
        pass
    os.close(descriptor)
    with _taken(1, keep=verbose) as out, _taken(2, keep=verbose) as err:
        yield Console(Stream(out), Stream(err))


def end_results() -> None:
    """Drop what Airflow prints as the process exits. On a full disk it would change the exit status."""
    _divert(1, keep=False)
    _divert(2, keep=False)


@contextmanager
def _taken(descriptor: int, *, keep: bool) -> Iterator[TextIO]:
    file = os.fdopen(os.dup(descriptor), "w", errors="backslashreplace")
    _divert(descriptor, keep=keep)
    try:
        yield file
    finally:
        flush()
        os.dup2(file.fileno(), descriptor)
        with suppress(OSError):  # each write was flushed, so `raw` has met this fault
            file.close()


def _divert(descriptor: int, *, keep: bool) -> None:
    """Send what is written to a descriptor to standard error, or with `keep` off, nowhere."""
    flush()
    target = os.dup(2) if keep else os.open(os.devnull, os.O_WRONLY)
    os.dup2(target, descriptor)
    os.close(target)


def flush() -> None:
    for stream in (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__):
        with suppress(AttributeError, OSError, ValueError):  # a DAG file may have closed or replaced it
            stream.flush()  # type: ignore[union-attr]
