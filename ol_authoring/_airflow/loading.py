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
from typing import TYPE_CHECKING, Any, NamedTuple

from ol_authoring._airflow import versions
from ol_authoring._core.findings import Finding

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG

#: By default Airflow keeps two frames of an import error, which seldom reach back to the DAG file.
_WHOLE_TRACEBACKS = {
    "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACKS": "True",
    "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH": "1000",
}
_FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n(?:    .*\n)*', re.MULTILINE)
_POLICY_ERROR = re.compile(r"[\w.]*Policy\w*Error: (/.+?:\d+): (.*)")


class Loaded(NamedTuple):
    dags: Sequence[DAG]
    #: Import errors, and the PolicyWarnings that were issued on the way.
    findings: list[Finding]


def dag_files(path: Path) -> list[str]:
    """The files that Airflow would parse, so none that an `.airflowignore` hides."""
    from airflow.utils.file import list_py_file_paths

    if versions.airflow() >= (3, 2):
        registry = importlib.import_module("airflow.dag_processing.importers").get_importer_registry()
        return list(map(str, registry.list_dag_files(path, safe_mode=_safe_mode())))
    no_examples = {"include_examples": False} if versions.airflow() < (3, 0) else {}
    return list(map(str, list_py_file_paths(path, safe_mode=_safe_mode(), **no_examples)))


def load(files: Iterable[str], import_from: Sequence[Path]) -> Loaded:
    """The DAGs of the files, which may import modules from the folders `import_from`."""
    bags, safe_mode = importlib.import_module(versions.modules().dagbag), _safe_mode()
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
    path, unset = sys.path[:], [name for name in _WHOLE_TRACEBACKS if name not in os.environ]
    sys.path += map(str, import_from)
    os.environ.update({name: _WHOLE_TRACEBACKS[name] for name in unset})
    try:
        yield
    finally:
        sys.path[:] = path
        for name in unset:
            os.environ.pop(name, None)


def _load_file(bag: Any, file: str, safe_mode: bool) -> Iterator[Finding]:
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
            yield Finding("import-error", file, message)


def _import_error(file: str, text: str) -> Finding:
    frames = list(_FRAME.finditer(text))
    cause = " ".join(text[frames[-1].end() if frames else 0 :].split("\n")).strip()
    if ours := _POLICY_ERROR.fullmatch(cause):
        return Finding("import-error", ours[1], ours[2])
    lines = [frame[2] for frame in frames if frame[1] == file]
    where = f"{file}:{lines[-1]}" if lines else file
    return Finding("import-error", where, f"Airflow cannot load this file: {cause}")


def _policy_warnings(caught: Iterable[warnings.WarningMessage]) -> Iterator[Finding]:
    # From 3.2 on, Airflow passes each warning on as a UserWarning. Ours start with their place.
    for warning in caught:
        place, text = f"{warning.filename}:{warning.lineno}", str(warning.message)
        if text.startswith(f"{place}: "):
            yield Finding("no-effect", place, text.removeprefix(f"{place}: "))
