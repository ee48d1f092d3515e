"""The place in an author's code that a message or a decision points to."""

from __future__ import annotations

import warnings
from types import FrameType

from ol_authoring._core.errors import PolicyWarning

_NOT_AUTHORS = ("airflow.", "ol_authoring.", "attr.", "wrapt.", "contextlib")


def caller(frame: FrameType, building: object = None) -> FrameType:
    """The nearest frame of author code, outside the constructors of the object `building`."""
    while frame.f_back is not None and (
        frame.f_globals.get("__name__", "").startswith(_NOT_AUTHORS)
        or (
            building is not None
            and frame.f_code.co_name == "__init__"
            and frame.f_locals.get("self") is building
        )
    ):
        frame = frame.f_back
    return frame


def place_of(frame: FrameType) -> str:
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def warn_at(place: str, message: str) -> None:
    """Issue a PolicyWarning that Python attributes to `file:line`."""
    path, _, line = place.rpartition(":")
    if not line.isdigit():
        path, line = place, "0"
    warnings.warn_explicit(f"{place}: {message}", PolicyWarning, path, int(line))
