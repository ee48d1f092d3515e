"""The package's error and warning, and the wording that their messages share."""

from __future__ import annotations

import reprlib
from collections.abc import Iterable


class PolicyError(Exception):
    """A policy is wrong, or cannot be enforced."""


class PolicyWarning(UserWarning):
    """A policy is valid, but probably does not do what its author meant."""


class UnreadableError(PolicyError):
    """The admin's rules cannot be read at all."""

    def __init__(self, cause: str, line: int | None = None, column: int | None = None) -> None:
        place = ", ".join(f"{unit} {n}" for unit, n in (("line", line), ("column", column)) if n)
        super().__init__(f"{place}: {cause}" if place else cause)
        self.line = line


def closest(word: object, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that `word` most likely stands for."""
    import difflib

    by_lower = {name.lower(): name for name in known}
    found = difflib.get_close_matches(str(word)[:300].lower(), by_lower, n=1, cutoff=cutoff)
    return by_lower[found[0]] if found else None


def did_you_mean(word: object, known: Iterable[str]) -> str:
    """A sentence with the nearest known word, or with all of them if none is near."""
    names = list(known)
    match = closest(word, names)
    return f"Did you mean {match!r}?" if match else f"Use one of: {', '.join(names)}."


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 120


def brief(value: object) -> str:
    """A repr that fits in a message, however large the value."""
    return _BRIEF.repr(value)
