"""Puts seams in place as their modules are imported."""

from __future__ import annotations

import functools
import inspect
import logging
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any, NamedTuple

import wrapt

from ol_authoring._core.errors import PolicyError

log = logging.getLogger("ol_authoring")

#: One of Airflow's functions, or what replaces it.
Function = Callable[..., Any]
_PATCHED = "_ol_authoring_seam"


class MissingSeamError(PolicyError):
    """An event needs a seam that could not be applied."""


class Seam(NamedTuple):
    """A patch of Airflow or the provider."""

    module: str
    #: The dotted path to the target, inside the module.
    attribute: str
    #: Takes the original, and returns what replaces it.
    wrap: Callable[[Function], Function] | Callable[[list[str]], list[str]]
    #: Whether the target is in a package that need not be installed. DAGs then load without the seam.
    optional: bool = False

    def __str__(self) -> str:
        return f"{self.module}.{self.attribute}"

    def missing(self, cause: object) -> str:
        return (
            f"the seam {self} is missing ({cause}). Use a supported Airflow and OpenLineage provider, "
            "or upgrade ol-authoring. `ol-authoring doctor` lists the seams."
        )


_registered: list[Seam] = []
_faults: dict[Seam, str] = {}


def install(seams: Iterable[Seam]) -> None:
    """Patch each target when its module is imported. A seam that is registered already is left alone."""
    for seam in seams:
        if seam not in _registered:
            _registered.append(seam)
            wrapt.register_post_import_hook(functools.partial(_patch, seam), seam.module)


def registered() -> tuple[Seam, ...]:
    return tuple(_registered)


def faults() -> dict[Seam, str]:
    """Why each seam that could not be applied is missing."""
    return dict(_faults)


def _patch(seam: Seam, module: ModuleType) -> None:
    try:
        *path, name = seam.attribute.split(".")
        owner = functools.reduce(inspect.getattr_static, path, module)
        original = inspect.getattr_static(owner, name)
        if isinstance(original, classmethod):
            setattr(owner, name, classmethod(_wrapped(seam, original.__func__)))
        else:
            setattr(owner, name, _wrapped(seam, original))
    except Exception as error:  # this runs inside one of Airflow's imports, which must go on
        _faults[seam] = seam.missing(error)
        if seam.optional:
            log.warning("A policy may not be enforced in full: %s", _faults[seam])
        else:
            log.error("Policies cannot be enforced: %s", _faults[seam])


def _wrapped(seam: Seam, original: Any) -> Any:
    if getattr(original, _PATCHED, False):
        return original
    wrapper = seam.wrap(original)
    if callable(wrapper):
        if not hasattr(wrapper, "__wrapped__"):
            functools.update_wrapper(wrapper, original)
        setattr(wrapper, _PATCHED, True)
    return wrapper
