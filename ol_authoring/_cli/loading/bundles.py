"""Where the DAG files are, and from which folder each of them imports."""

from __future__ import annotations

import importlib
import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ol_authoring._cli import paths, startup
from ol_authoring._compat import versions
from ol_authoring._core.errors import PolicyError
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place

_OPTION = "[dag_processor] dag_bundle_config_list"
#: This class alone: a subclass may fetch its files first.
_LOCAL = "airflow.dag_processing.bundles.local.LocalDagBundle"


class Bundle(NamedTuple):
    """A PATH, or one of Airflow's local bundles."""

    #: The file or folder to judge.
    path: Path
    #: The folder that its files import from.
    root: Path


class _Configured(NamedTuple):
    name: str
    #: None if Airflow fetches the files from elsewhere.
    path: Path | None


def of_paths(given: Sequence[str]) -> list[Bundle]:
    roots = {path.resolve() for path in local_paths()}
    return [Bundle(path, _root_of(path, roots)) for path in map(paths.dag_path, given)]


def of_airflow() -> tuple[list[Bundle], list[Finding]]:
    """The configured bundles that are at hand, and a finding for each of the others."""
    configured = _configured()
    if not configured:
        raise PolicyError(f"{_OPTION}: this names no bundle. Give the path of your DAGs.")
    at_hand, findings = [], []
    for name, path in configured:
        if path is None:
            findings.append(_not_judged(name, "it is no local folder. Check it out, and give it as a PATH."))
        elif path.exists():
            at_hand.append(Bundle(path, paths.folder_of(path)))
        elif len(configured) == 1:
            raise PolicyError(f"{path}: Airflow's DAGs folder does not exist. Give the path of your DAGs.")
        else:
            findings.append(_not_judged(name, f"{path} does not exist. Give the path of its DAGs as a PATH."))
    return at_hand, findings


def local_paths() -> list[Path]:
    """Those of Airflow's local bundles, as far as they are known. A given PATH does not depend on them."""
    with suppress(PolicyError):
        return [path for _, path in _configured() if path]
    return []


def files_in(bundle: Bundle) -> list[str]:
    """The files that Airflow would parse, so none that an `.airflowignore` hides."""
    from airflow.utils.file import list_py_file_paths

    if versions.release().has_importers:
        registry = importlib.import_module("airflow.dag_processing.importers").get_importer_registry()
        return list(map(str, registry.list_dag_files(bundle.path, safe_mode=startup.safe_mode())))
    options = {"safe_mode": startup.safe_mode()}
    if versions.release().lists_examples:
        options["include_examples"] = False
    return list(map(str, list_py_file_paths(bundle.path, **options)))


def _root_of(path: Path, roots: Collection[Path]) -> Path:
    """A part of one of Airflow's bundles imports from the top of that bundle, as it does in Airflow."""
    own = paths.folder_of(path)
    for folder in (own, *own.parents):
        if folder.resolve() in roots:
            return folder
    return own


def _not_judged(name: str, cause: str) -> Finding:
    return Finding("not-judged", Place(_OPTION), f"the bundle {name!r} was not judged, as {cause}")


def _configured() -> list[_Configured]:
    """Airflow's own reader imports each bundle's class, and CI often lacks the provider of a remote one."""
    from airflow.configuration import conf

    if not versions.release().has_bundles:
        return [_Configured("dags-folder", paths.absolute(startup.dags_folder()))]
    text = conf.get("dag_processor", "dag_bundle_config_list")
    try:
        return [_from_entry(**entry) for entry in json.loads(text or "[]")]
    except (ValueError, TypeError, AttributeError):  # the error's text could quote a secret
        raise PolicyError(
            f"{_OPTION}: this is no JSON list of objects with a name, a classpath and kwargs. "
            "Mend it, or give the path of your DAGs."
        ) from None


def _from_entry(name: str, classpath: str, kwargs: dict[str, str], **_: object) -> _Configured:
    if classpath != _LOCAL:
        return _Configured(name, None)
    return _Configured(name, paths.absolute(kwargs.get("path") or startup.dags_folder()))
