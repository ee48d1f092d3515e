"""The place that a message or a decision points to, and how to find it in an author's code."""

from __future__ import annotations

import sys
import warnings
from types import FrameType
from typing import NamedTuple

from ol_authoring._core.errors import PolicyWarning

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
