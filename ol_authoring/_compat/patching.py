"""Puts seams in place as their modules are imported, and tells whether policies can be enforced here."""

import functools
import importlib
import inspect
import logging
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import wrapt

from ol_authoring._compat import versions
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


@functools.cache  # or two lists of the same seams would differ
def around(wrapper: Function) -> Callable[[Function], Function]:
    """A seam's `wrap`, for a wrapper that takes the original before its arguments and prepares nothing."""
    return lambda original: lambda *args, **kwargs: wrapper(original, *args, **kwargs)


_registered: list[Seam] = []
#: Why each seam that could not be applied is missing.
_faults: dict[Seam, str] = {}


def install(seams: Iterable[Seam]) -> None:
    """Patch each target when its module is imported. A seam that is registered already is left alone."""
    for seam in seams:
        if seam not in _registered:
            _registered.append(seam)
            wrapt.register_post_import_hook(functools.partial(_patch, seam), seam.module)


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


#: attrs generates these for their class, so only the name of that stands in the source.
_GENERATED = ("__getstate__", "__setstate__")


def first_fault() -> str | None:
    """Why a policy could not be enforced. It imports no seam's module."""
    return _lasting_fault() or missing_seam()


def missing_seam() -> str | None:
    """The fault of the first seam that is missing and not optional. It imports no seam's module."""
    for seam, fault in _missing_from_source().items():  # a module that has moved is never patched
        if seam.module not in sys.modules:
            return fault
    for seam, fault in _faults.copy().items():
        if not seam.optional:
            return fault
    return None


def require_seams() -> None:
    """Raise MissingSeamError if a seam is missing. It is for events that a policy may bear on."""
    if fault := missing_seam():
        raise MissingSeamError(fault)


def untested_notes() -> list[str]:
    """A note if Airflow or the provider is newer than any that this release was tested with."""
    newer = [package for package in versions.TESTED if package.is_newer()]
    if not newer:
        return []
    found = " and ".join(f"{package.name} {package.installed()}" for package in newer)
    tested = " and ".join(f"{package.name} {package.newest}" for package in newer)
    return [
        f"ol-authoring is not tested with {found}, only up to {tested}. Events are still sent, and a "
        "policy can miss a new field or a new way to build tasks. Upgrade ol-authoring, or look at "
        "your DAGs' events with `ol-authoring scan`."
    ]


@functools.cache
def warn_if_untested() -> None:
    """Log that note as a WARNING, once in a process and its forks."""
    for note in untested_notes():
        log.warning("%s", note)


def inspect_seams(seams: Iterable[Seam]) -> dict[Seam, str | None]:
    """Import every target, and give each seam's fault or None. An uninstalled optional one is left out."""
    found: dict[Seam, str | None] = {}
    for seam in seams:
        try:
            importlib.import_module(seam.module)
        except Exception as error:
            if not seam.optional or find_module(seam.module) is not None:
                found[seam] = seam.missing(error)
            continue
        if seam in _registered:
            found[seam] = _faults.get(seam)
        else:
            found[seam] = "Airflow did not load our entry point."
    return found


@functools.cache
def _lasting_fault() -> str | None:
    for package in versions.TESTED:
        if package.is_too_old():
            return (
                f"ol-authoring needs {package.name} {package.oldest} or later, "
                f"and found {package.installed()}. Upgrade it."
            )
    if not _registered:
        return (
            "Airflow did not load ol-authoring's `airflow.policy` entry point. Install the package with "
            "pip into Airflow's environment; a copy on PYTHONPATH or in the DAGs folder is not enough."
        )
    return None


@functools.cache
def _missing_from_source() -> dict[Seam, str]:
    # Importing the provider's listener would add over half a second to each parse; reading it does not.
    pending = [seam for seam in _registered if not seam.optional and seam.module not in sys.modules]
    sources = {module: _source(module) for module in {seam.module for seam in pending}}
    missing = {}
    for seam in pending:
        source = sources[seam.module]
        owner, _, name = seam.attribute.rpartition(".")
        name = owner if name in _GENERATED else name
        # Each task's process asks, and a regex for each name would take longer to compile than to search.
        if source is not None and not any(f" {name}{after}" in source for after in ("(", " =", ":")):
            missing[seam] = seam.missing("it is not in the installed source")
    return missing


def _source(module: str) -> str | None:
    """A module's source without importing it: empty if there is no such module, None if it is compiled."""
    spec = find_module(module)
    if spec is None:
        return ""
    file = Path(spec.origin or "")
    if file.suffix == ".py" and file.is_file():
        return file.read_text(encoding="utf-8")
    return None


def find_module(module: str) -> ModuleSpec | None:
    """Unlike `importlib.util.find_spec`, this imports none of the packages on the way."""
    if module in sys.modules:
        return sys.modules[module].__spec__
    package = module.rpartition(".")[0]
    if not package:
        return PathFinder.find_spec(module)
    if package in sys.modules:
        return PathFinder.find_spec(module, sys.modules[package].__path__)
    parent = find_module(package)
    if parent is None:
        return None
    return PathFinder.find_spec(module, list(parent.submodule_search_locations or ()))
