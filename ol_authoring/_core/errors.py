"""Errors, warnings and findings, the places that they point to, and the wording that they share."""

import difflib
import reprlib
import sys
import warnings
from collections.abc import Iterable
from types import FrameType
from typing import Literal, NamedTuple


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


_LIBRARIES = ("airflow.", "ol_authoring.", "attr.", "wrapt.", "contextlib")
_INSTALLED = ("/site-packages/", "/dist-packages/")
#: Python notes here what it has shown, so that by default it shows each warning once.
_shown: dict[str | tuple[str, type[Warning], int], int] = {}


class Place(NamedTuple):
    #: A file's path, or the name of something that has no lines, such as an option.
    name: str
    #: 0 if there is none, or it is not known.
    line: int = 0

    def __str__(self) -> str:
        if self.line:
            return f"{self.name}:{self.line}"
        return self.name


def place_of(frame: FrameType) -> Place:
    return Place(frame.f_code.co_filename, frame.f_lineno)


def author_place(building: object = None) -> Place:
    """The line of author code that is running, outside the constructors of the object `building`.

    Where no such code runs, as for a DAG in YAML, it is the file that Airflow's importer is reading.
    """
    frame = sys._getframe(1)
    while frame.f_back is not None and (
        _is_library(frame) or _is_installed(frame) or _constructs(frame, building)
    ):
        if frame.f_code.co_name == "import_definition" and "definition" in frame.f_locals:
            return Place(repr(frame.f_locals["definition"]))
        frame = frame.f_back
    return place_of(frame)


def calling_frame() -> FrameType:
    """The code that called us, which can be an installed package's."""
    frame = sys._getframe(1)
    while frame.f_back is not None and _is_library(frame):
        frame = frame.f_back
    return frame


def _is_installed(frame: FrameType) -> bool:
    """A function of a package such as Cosmos, which builds tasks from what an author gave it."""
    code = frame.f_code
    return code.co_name != "<module>" and any(folder in code.co_filename for folder in _INSTALLED)


def _is_library(frame: FrameType) -> bool:
    module: str = frame.f_globals.get("__name__", "")
    return module.startswith(_LIBRARIES)


def _constructs(frame: FrameType, obj: object) -> bool:
    return obj is not None and frame.f_code.co_name == "__init__" and frame.f_locals.get("self") is obj


def warn_at(place: Place, message: str) -> None:
    """Issue a PolicyWarning that Python attributes to the place."""
    warnings.warn_explicit(f"{place}: {message}", PolicyWarning, place.name, place.line, registry=_shown)


ERRORS = frozenset({"unreadable-policy", "invalid-rule", "import-error", "blocked-override"})
WARNINGS = frozenset(
    {
        *("no-dags", "not-judged", "legacy-option", "expired-rule", "expiring-rule"),
        *("dead-rule", "uncovered-subclass", "near-miss"),
        *("contradiction", "shadowed-lock", "no-effect", "partial-effect"),
    }
)


class Finding(NamedTuple):
    code: str
    place: Place
    message: str

    @property
    def severity(self) -> Literal["error", "warning"]:
        if self.code in ERRORS:
            return "error"
        return "warning"

    def __str__(self) -> str:
        return f"{self.place}: {self.message}"
