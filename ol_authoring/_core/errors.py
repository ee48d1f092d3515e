"""The package's error and warning, and the wording that their messages share."""

from __future__ import annotations

import difflib
import reprlib
from collections.abc import Iterable


class PolicyError(Exception):
    """A policy is wrong, or cannot be enforced. The message gives the place, the cause and the fix.

    Example:
        >>> Policy(emit="false")
        Traceback (most recent call last):
        ol_authoring._core.errors.PolicyError: ... must be true or false, not 'false'. Drop the quotes.
    """


class PolicyWarning(UserWarning):
    """A policy is valid, but probably does not do what its author meant.

    Example:
        >>> import warnings
        >>> with warnings.catch_warnings():
        ...     warnings.simplefilter("error", PolicyWarning)
        ...     Policy(exclude_datasets=["s3://vault/*"])
        Traceback (most recent call last):
        ol_authoring._core.errors.PolicyWarning: ... not a glob. Did you mean 's3://vault/.*'?
    """


class UnreadableError(PolicyError):
    """The admin's rules cannot be read at all."""

    def __init__(self, cause: str, line: int = 0, column: int = 0) -> None:
        if line and column:
            cause = f"line {line}, column {column}: {cause}"
        elif line:
            cause = f"line {line}: {cause}"
        super().__init__(cause)
        self.line = line


def closest(word: object, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    """The known word that `word` most likely stands for."""
    by_lower = {name.lower(): name for name in known}
    found = difflib.get_close_matches(str(word)[:300].lower(), by_lower, n=1, cutoff=cutoff)
    if not found:
        return None
    return by_lower[found[0]]


def did_you_mean(word: object, known: Iterable[str]) -> str:
    """A sentence with the nearest known word, or with all of them if none is near."""
    names = list(known)
    # "dag" is nearer to "tag" than to "dag_id", but a word that is left unfinished is likelier.
    completions = [name for name in names if name.startswith(f"{word}_")]
    if match := closest(word, completions, cutoff=0) or closest(word, names):
        return f"Did you mean {match!r}?"
    return f"Use one of: {', '.join(names)}."


_BRIEF = reprlib.Repr()
_BRIEF.maxstring = _BRIEF.maxother = 120


def brief(value: object) -> str:
    """A repr that fits in a message, however large the value."""
    return _BRIEF.repr(value)
