"""A file of rules, as editors save it and as deployments swap it."""

from __future__ import annotations

import os
import re
import stat
import time
from pathlib import Path
from typing import NamedTuple

from ol_authoring._core.concurrency import delaying_forks
from ol_authoring._core.errors import UnreadableError
from ol_authoring._core.text import text_of
from ol_authoring._rules import document
from ol_authoring._rules.document import Document
from ol_authoring._rules.json_text import read_json

#: How long a YAML file must have been left alone. Unlike JSON, its first half can be valid.
_SETTLE_SECONDS = 0.5
_MAX_WAITS = 2
_STARTS_AS_JSON = re.compile(r"(?:\s|#[^\n]*\n)*(?:[\[{]|/[/*])")

JUST_WRITTEN = "the file is still being written. Write a new file and rename it into place."


class Reading(NamedTuple):
    path: str
    content: bytes
    #: By `time.monotonic`, when it was read, and from when this content counts as whole.
    read_at: float
    settles_at: float

    @property
    def is_settled(self) -> bool:
        return self.read_at >= self.settles_at


def load(path: str, last: Reading | None = None, *, wait: bool) -> Reading:
    """What the file holds now. With `wait`, a file that was just written gets a moment to settle."""
    reading = _look(path, last)
    for _ in range(_MAX_WAITS):
        if not wait or reading.is_settled:
            break
        time.sleep(max(0, reading.settles_at - time.monotonic()))
        reading = _look(path, reading)
    return reading


def _look(path: str, last: Reading | None) -> Reading:
    content, age = _read(path)
    now = time.monotonic()
    settles_at = now + _SETTLE_SECONDS - age
    if last is not None and (last.path, last.content) == (path, content):  # it may have been touched
        settles_at = min(settles_at, last.settles_at)
    elif settles_at > now and _needs_its_end(content):
        settles_at = now
    return Reading(path, content, now, settles_at)


def _needs_its_end(content: bytes) -> bool:
    """Whether the text opens a bracket, so that no first part of it can be parsed."""
    try:
        return bool(_STARTS_AS_JSON.match(text_of(content)))
    except UnicodeDecodeError:
        return False


def _age(status: os.stat_result) -> float:
    """The seconds since a file changed. A time in the future tells nothing, but the inode's time may."""
    now = time.time()
    for changed in (status.st_mtime, status.st_ctime):
        if changed <= now:
            return now - changed
    return 0


def _read(path: str) -> tuple[bytes, float]:
    """The file's bytes, and the seconds since it last changed."""
    try:
        # Without O_NONBLOCK, opening a pipe would wait for a writer.
        descriptor = os.open(Path(path).expanduser(), os.O_RDONLY | os.O_NONBLOCK)
        try:
            if not stat.S_ISREG(os.fstat(descriptor).st_mode):
                raise UnreadableError("this is no regular file. Give the path of a JSON or YAML file.")
            with open(descriptor, "rb", closefd=False) as file:
                content = file.read(document.MAX_BYTES + 1)
            return content, _age(os.fstat(descriptor))
        finally:
            os.close(descriptor)
    except (OSError, ValueError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UnreadableError(f"the file cannot be read ({cause}). Check the path and its rights.") from None


def parse(path: str, content: bytes) -> Document:
    """The rules in a file's bytes, or UnreadableError."""
    if len(content) > document.MAX_BYTES:
        raise UnreadableError(document.TOO_LARGE)
    try:
        text = text_of(content)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UnreadableError(f"the file is not valid {error.encoding}. Save it as UTF-8.", line) from None
    if not text.strip():
        raise UnreadableError("the file is empty, as if half written. Write [] for no rules.")
    if _is_json(path, text):
        return read_json(text, with_lines=True)
    with delaying_forks():
        from ol_authoring._rules.yaml_text import read_yaml

    return read_yaml(text)._replace(may_be_cut_off=not _STARTS_AS_JSON.match(text))


def _is_json(path: str, text: str) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix in (".json", ".yaml", ".yml"):
        return suffix == ".json"
    return bool(_STARTS_AS_JSON.match(text))
