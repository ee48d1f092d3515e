"""A file of rules, as editors save it and as deployments swap it."""

from __future__ import annotations

import os
import re
import stat
import time
from pathlib import Path

from ol_authoring._core.errors import UnreadableError
from ol_authoring._core.text import text_of
from ol_authoring._rules import checking, document
from ol_authoring._rules.document import Document
from ol_authoring._rules.json_text import read_json

#: How long a YAML file must have been left alone. Unlike JSON, its first half can be valid.
_SETTLE_SECONDS = 0.5
_SETTLE_TRIES = 4
_STARTS_AS_JSON = re.compile(r"(?:\s|#[^\n]*\n)*(?:[\[{]|/[/*])")


def load(path: str, known: bytes | None = None) -> bytes:
    """The file's bytes. Content other than `known` is returned only once its writer has stopped."""
    for _ in range(_SETTLE_TRIES):
        content, age = _read(path)
        just_written = 0 <= age < _SETTLE_SECONDS
        if content == known or not just_written or content.lstrip().startswith((b"[", b"{")):
            return content
        time.sleep(_SETTLE_SECONDS - age)
    raise UnreadableError("the file is still being written. Write a new file and rename it into place.")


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
            return content, time.time() - os.fstat(descriptor).st_mtime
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
    return _read_whole_yaml(text)


def _is_json(path: str, text: str) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix in (".json", ".yaml", ".yml"):
        return suffix == ".json"
    return bool(_STARTS_AS_JSON.match(text))


def _read_whole_yaml(text: str) -> Document:
    from ol_authoring._rules.yaml_text import read_yaml

    parsed = read_yaml(text)
    if parsed.entries and not _STARTS_AS_JSON.match(text) and _is_cut_short(parsed.entries[-1], text):
        raise UnreadableError(
            "the last rule is not whole, as if the file were half written. "
            "Give it a scope and controls, and each key a value.",
            parsed.lines[-1],
        )
    return parsed


def _is_cut_short(last: object, text: str) -> bool:
    """Whether a YAML file's last rule looks like the start of one. Skipping it would hide the loss."""
    if checking.is_valid(last):
        return False
    if not isinstance(last, dict) or not text.endswith("\n"):
        return True
    values = list(last.values())
    for part in last.values():
        if isinstance(part, dict):
            values += part.values()
    return len(last) < 2 or None in values
