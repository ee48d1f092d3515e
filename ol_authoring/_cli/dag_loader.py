"""Loads each DAG file, cluster policies included, in a child process that gives back plain data."""

from __future__ import annotations

import importlib
import io
import os
import pickle
import re
import signal
import sys
import traceback
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timezone
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import wrapt

from ol_authoring._cli import bundles, fork_pool, startup
from ol_authoring._cli.bundles import Bundle
from ol_authoring._cli.console import Console
from ol_authoring._compat import versions
from ol_authoring._compat.objects import DAG
from ol_authoring._core.errors import Finding, Place, PolicyError
from ol_authoring._resolution import decide, recording
from ol_authoring._resolution.decide import DecisionInputs

_TIMEOUT = "dag_file_processor_timeout"
_NO_DAGS = (
    "No DAG was found here, so nothing was judged. Check the path and any .airflowignore. "
    "Airflow also passes over a file that lacks the words 'airflow' and 'dag'."
)


def load_dags(to_judge: Sequence[Bundle], console: Console) -> Loaded:
    """The DAGs and findings of all files, in the order of their paths."""
    listed = {bundle: bundles.files_in(bundle) for bundle in to_judge}
    by_file = _load_files(_bundles_by_file(listed), console)
    dags = [dag for loaded in by_file.values() for dag in loaded.dags]
    findings = [finding for loaded in by_file.values() for finding in loaded.findings]
    for bundle, files in listed.items():
        if not any(_may_hold_dags(by_file[file]) for file in files):
            slash = os.sep if bundle.path.is_dir() else ""  # with it, a folder is shortened as its files are
            findings.append(Finding("no-dags", Place(f"{bundle.path}{slash}"), _NO_DAGS))
    return Loaded(dags, findings)


def _may_hold_dags(loaded: Loaded) -> bool:
    return bool(loaded.dags) or any(finding.code == "import-error" for finding in loaded.findings)


def _bundles_by_file(listed: Mapping[Bundle, Sequence[str]]) -> dict[str, Bundle]:
    """A file that several bundles hold is loaded once, as part of the outermost."""
    outermost: dict[str, Bundle] = {}
    for bundle in sorted(listed, key=lambda bundle: bundle.root):
        for file in listed[bundle]:
            outermost.setdefault(file, bundle)
    return outermost


def _load_files(bundle_of: Mapping[str, Bundle], console: Console) -> dict[str, Loaded]:
    files = sorted(bundle_of)
    seconds = _timeout()
    with startup.gc_frozen():
        loader = Loader(bundle_of)
    ended = fork_pool.run_each(
        loader.load, files, seconds=seconds, hidden=[each.fileno() for each in console]
    )
    with startup.gc_frozen():
        return {file: _unpacked(file, child, seconds) for file, child in ended.items()}


def _timeout() -> float:
    from airflow.configuration import conf

    section = versions.release().timeout_section
    try:
        return float(conf.get(section, _TIMEOUT))
    except ValueError:
        raise PolicyError(f"[{section}] {_TIMEOUT}: this is no number. Give it in seconds.") from None


def _unpacked(file: str, child: fork_pool.Outcome, seconds: float) -> Loaded:
    try:
        return Loaded(*pickle.loads(child.answer))
    except Exception:  # the answer is cut short, and pickle names no closed set of errors
        message = f"Airflow cannot load this file: {_why_no_answer(child, seconds)}"
        return Loaded([], [Finding("import-error", Place(file), message)])


def _why_no_answer(child: fork_pool.Outcome, seconds: float) -> str:
    if child.status is None:
        option = f"[{versions.release().timeout_section}] {_TIMEOUT}"
        return f"it was still loading after {seconds:g} s. Move slow work into a task, or raise {option}."
    if (status := child.status) < 0:
        return (
            f"its process was ended by signal {-status} ({signal.strsignal(-status)}). "
            "Look for a crash in its top-level code and imports; --verbose shows what it printed."
        )
    return f"it ended its process, with status {status}. Remove the exit from its top-level code or imports."


#: By default Airflow keeps two frames of an import error, which seldom reach back to the DAG file.
_WHOLE_TRACEBACKS = {
    "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACKS": "True",
    "AIRFLOW__CORE__DAGBAG_IMPORT_ERROR_TRACEBACK_DEPTH": "1000",
}
_FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n(?:    .*\n)*', re.MULTILINE)
#: Airflow keeps an import error or a warning as text alone. Ours start with their place.
_PLACED = re.compile(r"(?P<file>/.+?)(?::(?P<line>\d+))?: (?P<message>.*)", re.DOTALL)
_POLICY_ERROR = re.compile(rf"[\w.]*Policy\w*Error: {_PLACED.pattern}")


class PlainDag(NamedTuple):
    dag_id: str
    display_name: str
    file: str
    #: The ids of the tasks that `enable_lineage()` covers, after "the DAG" if it was called on that itself.
    opted_in: list[str]
    #: The DAG's own, then those of its tasks by id.
    questions: list[DecisionInputs]
    #: Those of its tasks' inlets and outlets.
    asset_uris: frozenset[str]


class Loaded(NamedTuple):
    dags: list[PlainDag]
    #: Import errors, and the PolicyWarnings that were issued on the way.
    findings: list[Finding]


def _describe(dag: DAG) -> PlainDag:
    questions = decide.all_inputs(dag)
    opted_in = ["the DAG"] if recording.dag_flags(dag).opted_in else []
    opted_in += [str(each.target.task_id) for each in questions[1:] if each.opted_in]
    sides = [getattr(task, side, None) for task in dag.task_dict.values() for side in ("inlets", "outlets")]
    # Those of a mapped task can be a template or an XCom.
    assets = [asset for side in sides if isinstance(side, (list, tuple)) for asset in side]
    uris = frozenset(str(asset.uri) for asset in assets if hasattr(asset, "uri"))
    return PlainDag(dag.dag_id, getattr(dag, "dag_display_name", ""), dag.fileloc, opted_in, questions, uris)


class _DagBag(Protocol):
    dags: dict[str, DAG]
    import_errors: dict[str, str]

    def process_file(self, filepath: str, *, only_if_updated: bool, safe_mode: bool) -> list[DAG]: ...


class Loader:
    """It is made before the forks, with all that they share. Each child then calls `load` once."""

    def __init__(self, bundle_of: Mapping[str, Bundle]) -> None:
        self._bundle_of = bundle_of
        self._safe_mode = startup.safe_mode()
        self._search_path = _search_path()
        os.environ.update(_WHOLE_TRACEBACKS)
        self._bags = {bundle: _empty_bag(bundle) for bundle in set(bundle_of.values())}
        _warm_up(bundle_of)

    def load(self, file: str) -> bytes:
        # Airflow's handler for SIGSEGV would spin until the time-out. Blocked, a crash ends the process.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGSEGV])
        try:
            return _pack(self._load(file))
        except BaseException:  # Airflow lets KeyboardInterrupt through, and older versions sys.exit()
            return _pack(Loaded([], [_import_error(file, traceback.format_exc())]))

    def _load(self, file: str) -> Loaded:
        bundle = self._bundle_of[file]
        bag = self._bags[bundle]
        sys.path[:] = [*self._search_path, str(bundle.root)]
        wrapt.register_post_import_hook(_skip_pool_check, "airflow.operators.subdag")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", UserWarning)
            findings = list(_fill(bag, file, self._safe_mode))
        dags = [_describe(dag) for dag in bag.dags.values()]
        return Loaded(dags, [*findings, *_policy_warnings(caught)])


def _skip_pool_check(module: ModuleType) -> None:
    """Keep Airflow 2's SubDagOperator from asking the database for the size of its pool, as we have none."""
    module.SubDagOperator._validate_pool = lambda *_: None


def _search_path() -> list[str]:
    """Airflow 2 adds its DAGs folder to `sys.path`, where it would hide the modules of another PATH."""
    from airflow import settings

    added = vars(settings)["DAGS_FOLDER"]
    if versions.release().has_bundles or added in os.environ.get("PYTHONPATH", "").split(os.pathsep):
        return list(sys.path)
    return [entry for entry in sys.path if entry != added]


def _empty_bag(bundle: Bundle) -> _DagBag:
    options: dict[str, object] = {"collect_dags": False}
    if versions.release().has_bundles:
        options["bundle_path"] = bundle.root
    if versions.release().dag_finder == "bundle registry":
        options.update(bundle_name=bundle.name, parse_lang_sdk_files=True)
    bag: _DagBag = importlib.import_module(versions.modules().dagbag).DagBag(**options)
    return bag


def _warm_up(files: Iterable[str]) -> None:
    """Do once what each child would repeat, as Airflow's DAG processor does. It runs no author's code."""
    from airflow.configuration import conf
    from airflow.providers.common.compat.assets import Asset

    if not conf.getboolean(versions.release().pre_import_section, "parsing_pre_import_modules"):
        return
    imports_of, at = importlib.import_module("airflow.utils.file").iter_airflow_imports, versions.modules()
    for module in dict.fromkeys(
        ["airflow.version", *(module for file in files for module in imports_of(file))]
    ):
        with suppress(Exception, SystemExit):
            importlib.import_module(module)
    # Airflow imports more, and looks for providers, as it builds its first DAG, task and asset.
    with suppress(Exception):  # a DAG file that meets the same fault reports it
        start = datetime(2020, 1, 1, tzinfo=timezone.utc)
        with importlib.import_module(at.dag).DAG("warm_up", schedule="0 0 * * *", start_date=start) as dag:
            importlib.import_module(at.operator).BaseOperator(task_id="classic")
            importlib.import_module(at.decorators).task(_search_path, outlets=[Asset("warm://up")])()
        _pack(Loaded([_describe(dag)], []))


def _fill(bag: _DagBag, file: str, safe_mode: bool) -> Iterator[Finding]:
    dags = bag.process_file(file, only_if_updated=False, safe_mode=safe_mode)
    while bag.import_errors:
        yield _import_error(file, bag.import_errors.popitem()[1])
    distinct = {id(dag): dag for dag in dags}.values()  # Airflow 2 lists a SubDagOperator's DAG twice
    for dag_id, count in Counter(dag.dag_id for dag in distinct).items():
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
        return Finding("import-error", _place_in(ours), ours["message"])
    last_line = next((int(frame[2]) for frame in reversed(frames) if frame[1] == file), 0)
    return Finding("import-error", Place(file, last_line), f"Airflow cannot load this file: {cause}")


def _policy_warnings(caught: Iterable[warnings.WarningMessage]) -> Iterator[Finding]:
    """Our warnings among those caught, known by the place that their text starts with.

    From 3.2 on, Airflow passes each warning on as a UserWarning, and from 3.4 on as one of the DAG's file.
    """
    for warning in caught:
        found = _PLACED.fullmatch(str(warning.message))
        if found and (place := _place_in(found)).line == warning.lineno:
            yield Finding("no-effect", place, found["message"])


def _place_in(found: re.Match[str]) -> Place:
    return Place(found["file"], int(found["line"] or 0))


class _Packer(pickle.Pickler):
    def reducer_override(self, obj: object) -> Any:
        """Write the author's own objects as text, such as an id of an enum that only its file has."""
        if isinstance(obj, str):
            return str, (str.__str__(obj),)
        is_ours = type(obj).__module__.partition(".")[0] in ("builtins", "ol_authoring")
        return NotImplemented if is_ours else (str, (str(obj),))


def _pack(loaded: Loaded) -> bytes:
    _Packer(packed := io.BytesIO()).dump(loaded)
    return packed.getvalue()
