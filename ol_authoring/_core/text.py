"""The one place where a file's bytes become text."""

from __future__ import annotations

import io
import json
from typing import TYPE_CHECKING, TextIO

from ol_authoring._core.concurrency import delaying_forks

if TYPE_CHECKING:
    import gzip

_BOM = "\ufeff"
_DOS_END_OF_FILE = "\x1a"


@delaying_forks()
def text_of(content: bytes) -> str:
    """The text of a file in UTF-8, UTF-16 or UTF-32, with `\\n` for line ends. Raises UnicodeDecodeError."""
    text = io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read()
    return text.lstrip(_BOM).removesuffix(_DOS_END_OF_FILE)


def text_stream(file: io.BufferedReader | gzip.GzipFile) -> TextIO:
    """The same for a file of any size. A byte that is not valid costs only its own character."""
    return io.TextIOWrapper(file, json.detect_encoding(file.peek(4)), errors="replace")
