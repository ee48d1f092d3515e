"""Takes the ids of hidden tasks out of lists and text."""

from __future__ import annotations

import re
from collections.abc import Container

from ol_authoring._fields.field import REDACTED

_ID = re.compile(r"\w(?:[\w.-]*\w)?")
_ID_LIST = re.compile(r"\['[\w.-]+'(?:, '[\w.-]+')*\]")
_CALLED_A_TASK = re.compile(r"\b(?:task|group)(?:[ _]?id)?s?[ :=]{1,3}$", re.IGNORECASE)
_QUOTES = ("'", '"', "`")


def out_of_ids(text: str, hidden: Container[str]) -> str | None:
    """For one id, or a list of them that the provider has turned into text."""
    if _ID_LIST.fullmatch(text):
        return str([item for item in text[2:-2].split("', '") if item not in hidden])
    return None if text in hidden else text


def out_of_text(text: str, hidden: Container[str], dag_id: str) -> str:
    def masked(found: re.Match[str]) -> str:
        word = found[0]
        if word in hidden and (not word.isalpha() or _is_used_as_id(text, *found.span())):
            return REDACTED
        if word.startswith(f"{dag_id}.") and word.removeprefix(f"{dag_id}.") in hidden:
            return REDACTED
        return word

    if text in hidden:
        return REDACTED
    return _ID.sub(masked, text)


def _is_used_as_id(text: str, start: int, end: int) -> bool:
    """An id such as `load` is also a word of prose and of paths."""
    before = text[max(start - 12, 0) : start]
    if before.endswith(_QUOTES) and text[end : end + 2].lstrip("\\").startswith(_QUOTES):
        return True
    return bool(_CALLED_A_TASK.search(before))
