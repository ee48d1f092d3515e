"""Puts the seams in place as their modules are imported, and says which ones are missing."""

from __future__ import annotations

import functools
import importlib
import inspect
import logging
import re
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

import wrapt

from ol_authoring._airflow import versions
from ol_authoring._airflow.seam_table import Seam, table

log = logging.getLogger("ol_authoring")

_PATCHED = "_ol_authoring_seam"
_registered = False
_faults: dict[Seam, str] = {}


def install() -> None:
    """Patch each target when its module is imported. A second call changes nothing."""
    global _registered
    if not _registered:
        _registered = True
        for seam in table():
            wrapt.register_post_import_hook(functools.partial(_patch, seam), seam.module)


def first_fault() -> str | None:
    """Why a policy could not be enforced in this installation. It imports no seam's module."""
    return _installation_fault() or next(iter(_faults.values()), None)


def inspect_all() -> dict[Seam, str | None]:
    """Import every target, and give each seam's fault or None. Absent optional ones are left out."""
    found: dict[Seam, str | None] = {}
    for seam in table():
        try:
            importlib.import_module(seam.module)
        except Exception as error:
            if not seam.optional:
                found[seam] = _missing(seam, error)
        else:
            found[seam] = _faults.get(seam) if _registered else "Airflow did not load our entry point."
    return found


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
        if not seam.optional:
            _faults[seam] = _missing(seam, error)
            log.error("Policies cannot be enforced: %s", _faults[seam])


def _wrapped(seam: Seam, original: Any) -> Any:
    if getattr(original, _PATCHED, False):
        return original
    module, _, name = seam.wrapper.partition(".")
    wrapper = getattr(importlib.import_module(f"{__package__}.{module}"), name)(original)
    if callable(original):
        if not hasattr(wrapper, "__wrapped__"):
            functools.update_wrapper(wrapper, original)
        setattr(wrapper, _PATCHED, True)
    return wrapper


def _missing(seam: Seam, cause: object) -> str:
    return (
        f"the seam {seam} is missing ({cause}). Use a supported Airflow and OpenLineage provider, "
        "or upgrade ol-authoring. `ol-authoring doctor` lists the seams."
    )


@functools.cache
def _installation_fault() -> str | None:
    if versions.airflow() < versions.OLDEST_AIRFLOW:
        return "ol-authoring needs Airflow 2.11 or later. Upgrade Airflow."
    if not _registered:
        return (
            "Airflow did not load ol-authoring's `airflow.policy` entry point. Install the package with "
            "pip into Airflow's environment; a copy on PYTHONPATH or in the DAGs folder is not enough."
        )
    try:
        provider = importlib.import_module(versions.PROVIDER).__version__
    except (ImportError, AttributeError):
        provider = "none"
    if versions.minor(provider) < versions.OLDEST_PROVIDER:
        return (
            f"ol-authoring needs apache-airflow-providers-openlineage 2.19 or later, and found {provider}. "
            "Upgrade the provider."
        )
    # Importing the provider's listener would add over half a second to each parse; reading it does not.
    pending = [seam for seam in table() if not seam.optional and seam.module not in sys.modules]
    sources = {module: _source(module) for module in {seam.module for seam in pending}}
    for seam in pending:
        name, source = seam.attribute.rpartition(".")[2], sources[seam.module]
        if source is not None and not re.search(rf" {name}(?:\(| =|:)", source):
            return _missing(seam, "it is not in the installed source")
    return None


def _source(module: str) -> str | None:
    """A module's source without importing it: empty if there is no such module, None if it is compiled."""
    parts = module.split(".")
    path = list(sys.modules[parts[0]].__path__)
    spec: ModuleSpec | None = None
    for depth in range(2, len(parts) + 1):
        name = ".".join(parts[:depth])
        spec = sys.modules[name].__spec__ if name in sys.modules else PathFinder.find_spec(name, path)
        if spec is None:
            return ""
        path = list(spec.submodule_search_locations or ())
    origin = Path(spec.origin or "") if spec else Path()
    return origin.read_text(encoding="utf-8") if origin.suffix == ".py" and origin.is_file() else None
