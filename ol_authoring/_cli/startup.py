"""Imports Airflow for a command that only reads, so that it leaves no home, log or database behind."""

import atexit
import configparser
import gc
import importlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ol_authoring._core.errors import PolicyError

#: Importing Airflow creates these folders.
_LOG_FOLDERS = (
    "AIRFLOW__LOGGING__BASE_LOG_FOLDER",
    "AIRFLOW__LOGGING__DAG_PROCESSOR_CHILD_PROCESS_LOG_DIRECTORY",
    "AIRFLOW__SCHEDULER__CHILD_PROCESS_LOG_DIRECTORY",
)
_SQLITE = "sqlite:///"


def import_airflow() -> None:
    """Raises PolicyError if Airflow cannot start."""
    if "airflow" in sys.modules:
        return
    try:
        scratch = tempfile.mkdtemp(prefix="ol-authoring-")
    except OSError as error:
        raise PolicyError(
            f"no temporary folder can be made ({error.strerror}). Free some disk space, or set TMPDIR."
        ) from None
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    os.environ.update(dict.fromkeys(_LOG_FOLDERS, scratch))
    try:
        with gc_frozen():
            importlib.import_module("airflow")
    except configparser.Error as error:
        raise PolicyError(config_fault(error)) from None
    except (Exception, SystemExit) as error:
        raise PolicyError(
            f"Airflow cannot start ({type(error).__name__}: {error}). Mend that until `airflow version` runs."
        ) from None
    _spare_database(scratch)


@contextmanager
def gc_frozen() -> Iterator[None]:
    """Keep the garbage collector off what is made here, now and later.

    It takes a third of the time of importing Airflow, and in a fork it would copy each page that it scans.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def config_fault(error: configparser.Error) -> str:
    """Place, cause and fix. The error's own text quotes the line, which could hold a secret."""
    if isinstance(error, configparser.InterpolationError):
        return f"[{error.section}] {error.option}: a bare % keeps Airflow from starting. Write %% for each %."
    line = getattr(error, "lineno", None) or getattr(error, "errors", [("?",)])[0][0]
    place = f"{getattr(error, 'source', 'airflow.cfg')}:{line}"
    return (
        f"{place}: Airflow cannot start, as this line is no option in a section, or repeats one. "
        "If it belongs to the value above, as a policy's closing ] does, indent it."
    )


def _spare_database(scratch: str) -> None:
    """SQLite creates its file as soon as a DAG file asks for a Variable."""
    from airflow import settings
    from airflow.configuration import conf

    url = conf.get("database", "sql_alchemy_conn")
    if url.startswith(_SQLITE) and not Path(url.removeprefix(_SQLITE).partition("?")[0]).exists():
        os.environ["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = f"{_SQLITE}{scratch}/airflow.db"
        settings.configure_vars()
        settings.configure_orm()


def safe_mode() -> bool:
    """Whether Airflow passes over files that do not look like DAG files."""
    from airflow.configuration import conf

    return bool(conf.getboolean("core", "dag_discovery_safe_mode"))


def dags_folder() -> Path:
    from airflow.configuration import conf

    return Path(conf.get("core", "dags_folder")).expanduser()
