"""Runs one DAG in a forked process with a throwaway Airflow home, and collects what came of it.

A fork has the very DAG object that the test built, with the test's patches, and leaves nothing behind.
"""

from __future__ import annotations

import functools
import gc
import hashlib
import importlib
import inspect
import json
import logging
import os
import secrets
import shutil
import signal
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

import pluggy
from pydantic_core import to_jsonable_python

from ol_authoring._compat import config, versions
from ol_authoring._compat.objects import DAG
from ol_authoring._compat.versions import PROVIDER
from ol_authoring._core.errors import PolicyError
from ol_authoring._resolution.explain import BackendChoice
from ol_authoring._rules import legacy
from ol_authoring.testing._events import Event, Rules

if TYPE_CHECKING:
    from airflow.models.dagrun import DagRun

BUNDLE = "dags-folder"
_TRANSPORT = "ol_authoring._compat.transports.AsAsked"


class Home:
    def __init__(self, path: Path, backend: str | None = None) -> None:
        self.path = path
        self.dags = path / "dags"
        self.database = path / "airflow.db"
        self.events = path / "events.jsonl"
        self.errors = path / "errors.log"
        self.result = path / "result.json"
        self._client_config = path / "openlineage.yml"
        self._transport = {
            "type": _TRANSPORT,
            "name": backend,
            "log_file_path": str(self.events),
            "append": True,
        }
        self.dags.mkdir(parents=True, exist_ok=True)
        # The client also merges in an openlineage.yml that it finds by itself, unless it is given one.
        self._client_config.write_text(json.dumps({"transport": self._transport}), encoding="utf-8")

    def airflow_variables(self) -> dict[str, str]:
        bundle = {
            "name": BUNDLE,
            "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
            "kwargs": {},
        }
        return {
            "AIRFLOW_HOME": str(self.path),
            "AIRFLOW__CORE__DAGS_FOLDER": str(self.dags),
            "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
            "AIRFLOW__CORE__EXECUTOR": versions.release().sqlite_executor,
            "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps([bundle]),
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{self.database}",
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC": f"sqlite+aiosqlite:///{self.database}",
            "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(self.path / "logs"),
            "AIRFLOW__LOGGING__REMOTE_LOGGING": "False",
        }

    def run_variables(self, rules_file: Path) -> dict[str, str]:
        """Those for Airflow, and what a run needs to send its events here under these rules alone."""
        provider = {
            **dict.fromkeys(legacy.OPTIONS, "False"),
            **dict.fromkeys(("disabled_for_operators", "config_conn_id", "config_path"), ""),
            "disabled": "False",
            "emission_policy": "[]",
            "transport": json.dumps(self._transport),
            "execution_timeout": "60",
        }
        return {
            **self.airflow_variables(),
            **{f"AIRFLOW__OPENLINEAGE__{option.upper()}": value for option, value in provider.items()},
            # Airflow 3 runs no task without a secret. With a key and recent cryptography, 2.11 defers none.
            "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
            "AIRFLOW__CORE__FERNET_KEY": "",
            "OPENLINEAGE_CONFIG": str(self._client_config),
            "AIRFLOW__OL_AUTHORING__RULES_FILE": str(rules_file),
            "AIRFLOW__OL_AUTHORING__STRICT": "False",
        }


def empty_database(folder: Path) -> Path:
    """A SQLite file for the installed Airflow, made once in `folder`."""
    database = folder / f"airflow-{_installation_hash()}.db"
    if not database.exists():
        home = Home(folder / f"migrating-{os.getpid()}")
        _migrate(home)
        home.database.replace(database)
        shutil.rmtree(home.path)
    return database


def _installation_hash() -> str:
    """Providers bring tables of their own, so their versions count too."""
    packages = [package for package in metadata.distributions() if "airflow" in (package.name or "")]
    installed = sorted(f"{package.name}={package.version}" for package in packages)
    return hashlib.sha256(repr(installed).encode()).hexdigest()[:16]


def _migrate(home: Home) -> None:
    inherited = {
        name: os.environ[name] for name in os.environ if not name.startswith(("AIRFLOW", "OPENLINEAGE"))
    }
    command = [sys.executable, "-m", "airflow", "db", "migrate"]
    environment = inherited | home.airflow_variables()
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise PolicyError(f"`airflow db migrate` failed on a new database:\n{done.stdout}{done.stderr}")


_SUPERVISOR = "airflow.sdk.execution_time.supervisor"


class Result(NamedTuple):
    events: list[Event]
    failed: bool
    failed_tasks: list[str]
    #: Why the events say nothing about the policy: bad rules, a withheld event, or a crash.
    errors: list[str]
    #: On a backend that nothing names.
    warning: str = ""


def run(
    dag: DAG,
    folder: Path,
    databases: Path,
    rules: Rules | None,
    conf: Mapping[str, object] | None,
    backend: str | None = None,
) -> Result:
    """`folder` becomes Airflow's home, and `databases` keeps an empty database from run to run."""
    home = Home(folder, backend)
    rules_file = _rules_file(rules, home)
    variables = home.run_variables(rules_file)
    shutil.copy(empty_database(databases), home.database)
    _preload()
    status = _in_fork(lambda: _run_and_report(dag, home, variables, conf))
    errors = _lines(home.errors)
    if not home.result.exists():
        return Result([], True, [], errors or [f"the run's process ended with wait status {status}"])
    state, failed_tasks = json.loads(home.result.read_text(encoding="utf-8"))
    events = [json.loads(line) for line in _lines(home.events)]
    asked = backend and BackendChoice(config.stand_in(paths=[str(rules_file)]).backend_rules, backend)
    return Result(
        events, state != "success", failed_tasks, errors, asked.about_unknown_name() if asked else ""
    )


def _rules_file(rules: Rules | None, home: Home) -> Path:
    if isinstance(rules, (str, os.PathLike)):
        return Path(rules).absolute()
    file = home.path / "rules.json"
    file.write_text(
        json.dumps(to_jsonable_python([] if rules is None else rules, fallback=dict)), encoding="utf-8"
    )
    return file


def _in_fork(function: Callable[[], None]) -> int:
    """Call the function in a child process, and return that one's wait status."""
    sys.stdout.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about threads, which the child does not use
        child = os.fork()
    if not child:
        gc.freeze()  # or a collection would copy all of the parent's memory
        try:
            function()
            sys.stdout.flush()
        finally:
            os._exit(0)
    try:
        return os.waitpid(child, 0)[1]
    except BaseException:  # an interrupt or a test's timeout
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise


def _run_and_report(
    dag: DAG, home: Home, variables: dict[str, str], conf: Mapping[str, object] | None
) -> None:
    """The child's work. It reports through the home's files."""
    try:
        _move_into(home, variables)
        book = config.rulebook(fresh=True)
        if faults := [finding for finding in book.findings if finding.severity == "error"]:
            raise PolicyError(f"the rules are invalid: {book.with_consequence(faults[0])}")
        dag_run = _test_dag(dag, home, conf)
        failed = sorted({ti.task_id for ti in dag_run.get_task_instances() if ti.state == "failed"})
        home.result.write_text(json.dumps([dag_run.state, failed]), encoding="utf-8")
    except BaseException as error:
        with home.errors.open("a", encoding="utf-8") as file:
            file.write(f"{error}\n" if isinstance(error, PolicyError) else traceback.format_exc())


def _move_into(home: Home, variables: dict[str, str]) -> None:
    warnings.simplefilter("ignore")  # a suite's `-W error` is not meant for Airflow's own code
    for name in [name for name in os.environ if name.startswith("OPENLINEAGE")]:
        del os.environ[name]
    os.environ.update(variables)
    errors = logging.FileHandler(home.errors, encoding="utf-8")
    errors.setLevel(logging.ERROR)
    logging.getLogger("ol_authoring").addHandler(errors)


def _lines(path: Path) -> list[str]:
    if not path.exists():
        return []
    return path.read_text(encoding="utf-8").splitlines()


@functools.cache
def _preload() -> None:
    """For the parent process. Each fork would otherwise spend most of its time on these again."""
    heavy = ("airflow.serialization.serialized_objects", f"{PROVIDER}.plugins.listener")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in (*heavy, versions.modules().dagbag, *versions.release().test_run_modules):
            importlib.import_module(module)
        if versions.release().has_task_runner:
            with suppress(Exception):  # the fork then builds the routes, and reports a fault
                _execution_api().app._cadwyn_initialize()


@functools.cache
def _execution_api() -> Any:
    """One of our own, which only forks start. That of the test's process may have a thread by now."""
    return inspect.unwrap(sys.modules[_SUPERVISOR].in_process_api_server)()


def _test_dag(dag: DAG, home: Home, conf: Mapping[str, object] | None) -> DagRun:
    """Run the DAG under the environment as it is now, and wait until its last event has been sent."""
    from airflow.listeners.listener import get_listener_manager
    from airflow.providers.openlineage.plugins.listener import get_openlineage_listener

    _switch_database()
    _reload_plugin()
    listener = get_openlineage_listener()
    if not get_listener_manager().pm.is_registered(listener):
        raise PolicyError("Airflow did not load the OpenLineage listener. Check `airflow plugins`.")
    get_listener_manager().add_listener(_PoolRenewal(listener))
    _register(dag, home)
    _start_no_other_runs()
    if versions.release().has_task_runner:
        api = _execution_api()
        vars(sys.modules[_SUPERVISOR])["in_process_api_server"] = lambda: api
    dag_run = dag.test(run_conf=dict(conf) if conf else None)
    listener.executor.shutdown(wait=True)  # the DAG's event is sent from there
    return dag_run


def _switch_database() -> None:
    from airflow import settings

    if (engine := getattr(settings, "engine", None)) is not None:
        engine.dispose(close=False)  # its connections are the parent's
    settings.configure_vars()
    settings.configure_orm()


def _reload_plugin() -> None:
    """Make Airflow load the provider's plugin anew. It has no listener if it first saw no transport."""
    for name in versions.CACHING_MODULES:
        if name in sys.modules:
            _forget(sys.modules[name])
    if plugin := sys.modules.get(f"{PROVIDER}.plugins.openlineage"):
        importlib.reload(plugin)


def _forget(module: ModuleType) -> None:
    for name, value in list(vars(module).items()):
        if hasattr(value, "cache_clear"):
            value.cache_clear()
        elif name in versions.CACHING_GLOBALS:
            setattr(module, name, None)
        elif name == "loaded_plugins":
            value.clear()


class _PoolRenewal:
    """Provider 2.19 keeps its pool after the first task has shut it down, and so loses the DAG's event."""

    def __init__(self, listener: object) -> None:
        self._listener = listener

    @pluggy.HookimplMarker("airflow")(trylast=True)
    def before_stopping(self) -> None:
        vars(self._listener)["_executor"] = None


def _start_no_other_runs() -> None:
    """The other DAG is not in this database, and no scheduler would run it for a task that waits."""

    def execute(self: Any, context: Any, **_: object) -> None:
        context["ti"].xcom_push(key="trigger_run_id", value=self.trigger_run_id or "not_started")

    for module in ("airflow.providers.standard.operators.trigger_dagrun", "airflow.operators.trigger_dagrun"):
        if module in sys.modules:
            sys.modules[module].TriggerDagRunOperator.execute = execute


def _register(dag: DAG, home: Home) -> None:
    """Do what parsing its file would: apply cluster policies and, on Airflow 3, store the DAG."""
    release = versions.release()
    bags = importlib.import_module(release.modules.dagbag)
    bag = bags.DagBag(dag_folder=home.dags, collect_dags=False)
    if not release.has_bundles:
        bag.bag_dag(dag, root_dag=dag)
        return
    importlib.import_module("airflow.dag_processing.bundles.manager").DagBundlesManager().sync_bundles_to_db()
    if not Path(dag.fileloc).is_file():  # Airflow stores the DAG's source with it
        dag.fileloc = __file__
    vars(dag)["relative_fileloc"] = Path(dag.fileloc).name
    bag.bag_dag(dag)
    if release.bag_stores_itself:
        bag.sync_to_db(BUNDLE, None)
    else:
        bags.sync_bag_to_db(bag, BUNDLE, None)
