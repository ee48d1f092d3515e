"""Where the DAG files are, and from which folder each of them imports."""

import importlib
import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ol_authoring._cli import paths, startup
from ol_authoring._compat import versions
from ol_authoring._core.errors import Finding, Place, PolicyError

_OPTION = "[dag_processor] dag_bundle_config_list"
_IMPORTERS = "[dag_processor] dag_importer_configs"
_LOCAL_MODULE = "airflow.dag_processing.bundles.local"
#: This class alone: a subclass may fetch its files first.
_LOCAL = f"{_LOCAL_MODULE}.LocalDagBundle"


class Bundle(NamedTuple):
    """A PATH, or one of Airflow's local bundles."""

    #: The file or folder to judge.
    path: Path
    #: The folder that its files import from.
    root: Path
    #: The name of Airflow's bundle that it belongs to, if that is known.
    name: str | None


class _Configured(NamedTuple):
    name: str
    #: None if Airflow fetches the files from elsewhere.
    path: Path | None


def of_paths(given: Sequence[str]) -> list[Bundle]:
    configured = known()
    found = []
    for text in given:
        bundle = _around(paths.dag_path(text), configured)
        if bundle.path.is_file() and not paths.is_python(bundle.path) and not files_in(bundle):
            raise PolicyError(f"{text}: {_no_dag_file()}")
        found.append(bundle)
    return found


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
            at_hand.append(Bundle(path, paths.folder_of(path), name))
        elif len(configured) == 1:
            raise PolicyError(f"{path}: Airflow's DAGs folder does not exist. Give the path of your DAGs.")
        else:
            findings.append(_not_judged(name, f"{path} does not exist. Give the path of its DAGs as a PATH."))
    return at_hand, findings


def files_in(bundle: Bundle) -> list[str]:
    """The files that Airflow would parse, so none that an `.airflowignore` hides."""
    release, options = versions.release(), {"safe_mode": startup.safe_mode()}
    if release.dag_finder == "bundle registry":
        return _files_with_definitions(bundle)
    if release.dag_finder == "registry":
        registry = importlib.import_module("airflow.dag_processing.importers").get_importer_registry()
        return list(map(str, registry.list_dag_files(bundle.path, **options)))
    if release.lists_examples:
        options["include_examples"] = False
    list_files = importlib.import_module("airflow.utils.file").list_py_file_paths
    return list(map(str, list_files(bundle.path, **options)))


def _files_with_definitions(bundle: Bundle) -> list[str]:
    """The files in which the bundle's importers find a DAG, or which they cannot read. A zip is one file."""
    importers = importlib.import_module("airflow.sdk.importers")
    enclosing_file = importlib.import_module("airflow.utils.file").find_enclosing_file
    local = importlib.import_module(_LOCAL_MODULE).LocalDagBundle(name="judged", path=str(bundle.path))
    try:
        registry = importers.get_importer_registry(bundle.name)
        listed = [item for _, item in registry.list_dag_definitions(local, safe_mode=startup.safe_mode())]
    except Exception as error:
        raise PolicyError(
            f"{bundle.path}: Airflow cannot list its DAG files ({error}). Check {_IMPORTERS}."
        ) from None
    files = []
    for item in listed:
        if isinstance(item, importers.DagImportError):
            location = item.source_reference
        else:
            location = item.get_relative_loc(bundle.path)
        if file := enclosing_file(bundle.path / location):
            files.append(str(file))
    return list(dict.fromkeys(files))


def _no_dag_file() -> str:
    message = "this is no DAG file or folder. For a file of rules, use --rules."
    if versions.release().dag_finder == "bundle registry":
        message += f" For a DAG in YAML, turn its importer on in {_IMPORTERS}."
    return message


def _around(path: Path, configured: Sequence[_Configured]) -> Bundle:
    """A PATH as a part of the local bundle that holds it, whose top its files then import from.

    Any other PATH is taken for a checkout of Airflow's bundle, if there is only one.
    """
    names = {local.resolve(): name for name, local in configured if local}
    own = paths.folder_of(path)
    for folder in (own, *own.parents):
        if folder.resolve() in names:
            return Bundle(path, folder, names[folder.resolve()])
    if len(configured) == 1:
        return Bundle(path, own, configured[0].name)
    return Bundle(path, own, None)


def known() -> list[_Configured]:
    """Airflow's bundles, or none if their list is wrong. A given PATH is judged all the same."""
    with suppress(PolicyError):
        return _configured()
    return []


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
