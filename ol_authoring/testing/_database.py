"""An empty, migrated database, which each run starts from."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from ol_authoring._core.errors import PolicyError
from ol_authoring.testing._home import Home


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
