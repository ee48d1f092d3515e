"""A throwaway Airflow home: its files, its empty database, and the variables that point Airflow there."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from ol_authoring._compat import versions
from ol_authoring._core.errors import PolicyError
from ol_authoring._rules import legacy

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
