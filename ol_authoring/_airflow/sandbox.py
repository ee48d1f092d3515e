"""Runs one DAG in a forked process, against a throwaway home, database and transport.

A fork has the very DAG object that the test built, with the test's patches, and leaves nothing behind.
"""

from __future__ import annotations

import functools
import hashlib
import importlib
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
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import pluggy

from ol_authoring._airflow import settings, versions
from ol_authoring._airflow.versions import PROVIDER
from ol_authoring._core import legacy
from ol_authoring._core.errors import PolicyError

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG

_BUNDLE = "dags-folder"
#: Modules that remember the configuration, the plugins or the listener in `functools` caches.
_CACHING = (
    f"{PROVIDER}.conf",
    f"{PROVIDER}.plugins.listener",
    f"{PROVIDER}.utils.emission_policy",
    "airflow.plugins_manager",
    "airflow.listeners.listener",
    "airflow.lineage.hook",
    "airflow.sdk.plugins_manager",
    "airflow.sdk.listener",
    "airflow.sdk.lineage",
)
#: The same in older versions, where they are globals that are None until first used.
_REMEMBERED = (
    "plugins",
    "macros_modules",
    "hook_lineage_reader_classes",
    "_listener_manager",
    "_openlineage_listener",
    "_hook_lineage_collector",
)


class Result(NamedTuple):
    events: list[dict[str, Any]]
    failed: bool
    failed_tasks: list[str]
    #: Why the events say nothing about the policy: bad rules, a withheld event, or a crash.
    errors: list[str]


def run(dag: DAG, home: Path, databases: Path, rules: Any, conf: Mapping[str, Any] | None) -> Result:
    if isinstance(rules, (str, os.PathLike)):
        rules_path = Path(rules).absolute()
    else:
        rules_path = home / "rules.json"
        rules_path.write_text(json.dumps([] if rules is None else rules), encoding="utf-8")
    shutil.copy(empty_database(databases), home / "airflow.db")
    environment = _environment(home, rules_path)
    _import_once()
    status = _in_fork(lambda: _run_here(dag, home, environment, conf))
    errors = _lines(home / "errors.log")
    if not (home / "result.json").exists():
        return Result([], True, [], errors or [f"the run's process ended with wait status {status}"])
    state, failed_tasks = json.loads((home / "result.json").read_text(encoding="utf-8"))
    events = [json.loads(line) for line in _lines(home / "events.jsonl")]
    return Result(events, state != "success", failed_tasks, errors)


def empty_database(folder: Path) -> Path:
    """A migrated SQLite file for the installed Airflow, made once in `folder`."""
    installed = sorted(
        f"{d.name}={d.version}" for d in metadata.distributions() if "airflow" in (d.name or "")
    )
    database = folder / f"airflow-{hashlib.sha256(repr(installed).encode()).hexdigest()[:16]}.db"
    if not database.exists():
        home = folder / f"migrating-{os.getpid()}"
        home.mkdir(exist_ok=True)
        clean = {k: v for k, v in os.environ.items() if not k.startswith(("AIRFLOW", "OPENLINEAGE"))}
        command = [sys.executable, "-m", "airflow", "db", "migrate"]
        done = subprocess.run(command, env=clean | _home(home), capture_output=True, text=True, check=False)
        if done.returncode:
            raise PolicyError(f"`airflow db migrate` failed on a new database:\n{done.stdout}{done.stderr}")
        (home / "airflow.db").replace(database)
        shutil.rmtree(home)
    return database


def _home(home: Path) -> dict[str, str]:
    (home / "dags").mkdir(exist_ok=True)
    bundle = {
        "name": _BUNDLE,
        "classpath": "airflow.dag_processing.bundles.local.LocalDagBundle",
        "kwargs": {},
    }
    return {
        "AIRFLOW_HOME": str(home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(home / "dags"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "False",
        "AIRFLOW__CORE__EXECUTOR": "SequentialExecutor" if versions.airflow() < (3, 0) else "LocalExecutor",
        "AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": json.dumps([bundle]),
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": f"sqlite:///{home / 'airflow.db'}",
        "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_ASYNC": f"sqlite+aiosqlite:///{home / 'airflow.db'}",
        "AIRFLOW__LOGGING__BASE_LOG_FOLDER": str(home / "logs"),
        "AIRFLOW__LOGGING__REMOTE_LOGGING": "False",
    }


def _environment(home: Path, rules: Path) -> dict[str, str]:
    transport = {"type": "file", "log_file_path": str(home / "events.jsonl"), "append": True}
    # The client also merges in an openlineage.yml that it finds by itself, unless it is given one.
    (home / "openlineage.yml").write_text(json.dumps({"transport": transport}), encoding="utf-8")
    provider = {
        **dict.fromkeys(legacy.OPTIONS, "False"),
        **dict.fromkeys(("disabled_for_operators", "config_conn_id", "config_path"), ""),
        "disabled": "False",
        "emission_policy": "[]",
        "transport": json.dumps(transport),
        "execution_timeout": "60",
    }
    return {
        **_home(home),
        **{f"AIRFLOW__OPENLINEAGE__{option.upper()}": value for option, value in provider.items()},
        # Airflow 3 runs no task without a secret, and 2.11 defers none with a key and recent cryptography.
        "AIRFLOW__API_AUTH__JWT_SECRET": secrets.token_hex(64),
        "AIRFLOW__CORE__FERNET_KEY": "",
        "OPENLINEAGE_CONFIG": str(home / "openlineage.yml"),
        "AIRFLOW__OL_AUTHORING__RULES_FILE": str(rules),
        "AIRFLOW__OL_AUTHORING__STRICT": "True",
    }


def _import_once() -> None:
    """Each fork would otherwise spend most of its time importing these again."""
    heavy = ["airflow.serialization.serialized_objects", f"{PROVIDER}.plugins.listener"]
    if versions.airflow() >= (3, 0):
        heavy += ["airflow.api_fastapi.execution_api.routes", "airflow.sdk.execution_time.supervisor"]
    else:  # Airflow 2's notes refer to the users' table, which only its command line loads
        heavy += ["airflow.providers.fab.auth_manager.models"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for module in heavy:
            importlib.import_module(module)


def _in_fork(function: Callable[[], NoReturn]) -> int:
    sys.stdout.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # about threads, which the child does not use
        child = os.fork()
    if not child:
        function()
    try:
        return os.waitpid(child, 0)[1]
    except BaseException:  # an interrupt or a test's timeout
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        raise


def _run_here(dag: DAG, home: Path, environment: dict[str, str], conf: Mapping[str, Any] | None) -> NoReturn:
    try:
        warnings.simplefilter("ignore")  # a suite's `-W error` is not meant for Airflow's own code
        for name in [name for name in os.environ if name.startswith("OPENLINEAGE")]:
            del os.environ[name]
        os.environ.update(environment)
        errors = logging.FileHandler(home / "errors.log", encoding="utf-8")
        errors.setLevel(logging.ERROR)
        logging.getLogger("ol_authoring").addHandler(errors)
        if unreadable := settings.rulebook(fresh=True).unreadable:
            raise PolicyError(f"the rules are invalid: {unreadable}")
        _switch_database()
        _reload_listener()
        (home / "result.json").write_text(json.dumps(_test(dag, home, conf)), encoding="utf-8")
    except BaseException as error:
        with (home / "errors.log").open("a", encoding="utf-8") as file:
            file.write(f"{error}\n" if isinstance(error, PolicyError) else traceback.format_exc())
    finally:
        try:
            sys.stdout.flush()
        finally:
            os._exit(0)


def _switch_database() -> None:
    from airflow import settings as airflow_settings

    if (engine := getattr(airflow_settings, "engine", None)) is not None:
        engine.dispose(close=False)  # its connections are the parent's
    airflow_settings.configure_vars()
    airflow_settings.configure_orm()


def _reload_listener() -> None:
    """Make Airflow load the provider's plugin anew. It has no listener if it first saw no transport."""
    for module in filter(None, map(sys.modules.get, _CACHING)):
        for name, value in list(vars(module).items()):
            if hasattr(value, "cache_clear"):
                value.cache_clear()
            elif name in _REMEMBERED:
                setattr(module, name, None)
            elif name == "loaded_plugins":
                value.clear()
    if plugin := sys.modules.get(f"{PROVIDER}.plugins.openlineage"):
        importlib.reload(plugin)


def _test(dag: DAG, home: Path, conf: Mapping[str, Any] | None) -> tuple[str, list[str]]:
    from airflow.listeners.listener import get_listener_manager
    from airflow.providers.openlineage.plugins.listener import get_openlineage_listener

    listener = get_openlineage_listener()
    if not get_listener_manager().pm.is_registered(listener):
        raise PolicyError("Airflow did not load the OpenLineage listener. Check `airflow plugins`.")
    get_listener_manager().add_listener(_PoolRenewal(listener))
    _register(dag, home)
    if (3, 0) <= versions.airflow() < (3, 3):
        _share_execution_api()
    dag_run = dag.test(run_conf=dict(conf) if conf else None)
    listener.executor.shutdown(wait=True)  # the DAG's event is sent from there
    return dag_run.state, sorted({ti.task_id for ti in dag_run.get_task_instances() if ti.state == "failed"})


class _PoolRenewal:
    """Provider 2.19 keeps its pool after the first task has shut it down, and so loses the DAG's event."""

    def __init__(self, listener: object) -> None:
        self._listener = listener

    @pluggy.HookimplMarker("airflow")(trylast=True)
    def before_stopping(self) -> None:
        vars(self._listener)["_executor"] = None


def _share_execution_api() -> None:
    """Before 3.3, Airflow builds one for each task, which takes longer than most tasks."""
    supervisor: Any = importlib.import_module("airflow.sdk.execution_time.supervisor")
    supervisor.in_process_api_server = functools.cache(supervisor.in_process_api_server)


def _register(dag: DAG, home: Path) -> None:
    """Do what parsing its file would: apply cluster policies and, on Airflow 3, store the DAG."""
    version = versions.airflow()
    bags: Any = importlib.import_module(versions.modules().dagbag)
    bag = bags.DagBag(dag_folder=home / "dags", collect_dags=False)
    if version < (3, 0):
        bag.bag_dag(dag, root_dag=dag)
        return
    importlib.import_module("airflow.dag_processing.bundles.manager").DagBundlesManager().sync_bundles_to_db()
    if not Path(dag.fileloc).is_file():  # Airflow stores the DAG's source with it
        dag.fileloc = __file__
    vars(dag)["relative_fileloc"] = Path(dag.fileloc).name
    bag.bag_dag(dag)
    if version == (3, 0):
        bag.sync_to_db(_BUNDLE, None)
    else:
        bags.sync_bag_to_db(bag, _BUNDLE, None)


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines() if path.exists() else []
