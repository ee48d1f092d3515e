"""Loads DAG files as Airflow's DAG processor does, cluster policies included, with no database."""

from __future__ import annotations

import importlib
import os
import re
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from ol_authoring._compat import versions
from ol_authoring._core.findings import Finding
from ol_authoring._core.places import Place

if TYPE_CHECKING:
    from ol_authoring._compat.objects import DAG

#: By default Airflow keeps two frames of an import error, which seldom reach back to the DAG file.
_WHOLE_TRACEBACKS = {
    "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACKS": "True",
    "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH": "1000",
}
_FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n(?:    .*\n)*', re.MULTILINE)
#: Airflow keeps an import error as text alone.
_POLICY_ERROR = re.compile(r"[\w.]*Policy\w*Error: (?P<file>/.+?):(?P<line>\d+): (?P<message>.*)")


class _DagBag(Protocol):
    import_errors: dict[str, str]

    def process_file(self, filepath: str, *, only_if_updated: bool, safe_mode: bool) -> list[DAG]: ...


class Loaded(NamedTuple):
    dags: Sequence[DAG]
    #: Import errors, and the PolicyWarnings that were issued on the way.
    findings: list[Finding]


def dag_files(path: Path) -> list[str]:
    """The files that Airflow would parse, so none that an `.airflowignore` hides."""
    from airflow.utils.file import list_py_file_paths

    if versions.release().has_importers:
        registry = importlib.import_module("airflow.dag_processing.importers").get_importer_registry()
        return list(map(str, registry.list_dag_files(path, safe_mode=_safe_mode())))
    options = {"safe_mode": _safe_mode()}
    if versions.release().lists_examples:
        options["include_examples"] = False
    return list(map(str, list_py_file_paths(path, **options)))


def load(files: Iterable[str], import_from: Sequence[Path]) -> Loaded:
    """The DAGs of the files, which may import modules from the folders `import_from`."""
    bags = importlib.import_module(versions.modules().dagbag)
    safe_mode = _safe_mode()
    with _parsing(import_from), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("ignore")
        warnings.simplefilter("always", UserWarning)
        bag = bags.DagBag(collect_dags=False)
        findings = [finding for file in files for finding in _load_file(bag, file, safe_mode)]
    return Loaded(list(bag.dags.values()), findings + list(_policy_warnings(caught)))


def _safe_mode() -> bool:
    from airflow.configuration import conf

    return bool(conf.getboolean("core", "dag_discovery_safe_mode"))


@contextmanager
def _parsing(import_from: Sequence[Path]) -> Iterator[None]:
    path = sys.path[:]
    unset = [name for name in _WHOLE_TRACEBACKS if name not in os.environ]
    sys.path += map(str, import_from)
    os.environ.update({name: _WHOLE_TRACEBACKS[name] for name in unset})
    try:
        yield
    finally:
        sys.path[:] = path
        for name in unset:
            os.environ.pop(name, None)


def _load_file(bag: _DagBag, file: str, safe_mode: bool) -> Iterator[Finding]:
    try:
        dags = bag.process_file(file, only_if_updated=False, safe_mode=safe_mode)
    except KeyboardInterrupt:
        raise
    except BaseException:  # older versions let a file's sys.exit() through
        dags, bag.import_errors[file] = [], traceback.format_exc()
    while bag.import_errors:
        yield _import_error(file, bag.import_errors.popitem()[1])
    for dag_id, count in Counter(dag.dag_id for dag in dags).items():
        if count > 1:
            message = (
                f"{count} DAGs here have the id {dag_id!r}, and Airflow keeps any one. Rename the others."
            )
            yield Finding("import-error", Place(file), message)


def _import_error(file: str, text: str) -> Finding:
    frames = list(_FRAME.finditer(text))
    end_of_frames = max((frame.end() for frame in frames), default=0)
    cause = text[end_of_frames:].replace("\n", " ").strip()
    if ours := _POLICY_ERROR.fullmatch(cause):
        return Finding("import-error", Place(ours["file"], int(ours["line"])), ours["message"])
    last_line = next((int(frame[2]) for frame in reversed(frames) if frame[1] == file), 0)
    return Finding("import-error", Place(file, last_line), f"Airflow cannot load this file: {cause}")


def _policy_warnings(caught: Iterable[warnings.WarningMessage]) -> Iterator[Finding]:
    # From 3.2 on, Airflow passes each warning on as a UserWarning. Ours start with their place.
    for warning in caught:
        place = Place(warning.filename, warning.lineno)
        text = str(warning.message)
        if text.startswith(f"{place}: "):
            yield Finding("no-effect", place, text.removeprefix(f"{place}: "))
