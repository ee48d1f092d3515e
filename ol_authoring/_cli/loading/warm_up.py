"""Does once, before any fork, what each child would otherwise repeat. It runs no author's code."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timezone

from ol_authoring._cli.loading import plain
from ol_authoring._compat import versions

_DAY = datetime(2020, 1, 1, tzinfo=timezone.utc)
#: Only a name. Unlike `file`, its scheme makes Airflow ask the providers how to spell it.
_URI = "warm://up"


def prepare_for(files: Iterable[str]) -> None:
    from airflow.configuration import conf

    if not conf.getboolean(versions.release().pre_import_section, "parsing_pre_import_modules"):
        return
    _import_airflow_modules(files)
    with suppress(Exception):  # a DAG file that meets the same fault reports it
        _build_a_dag()


def _import_airflow_modules(files: Iterable[str]) -> None:
    """Those that the files import, as Airflow's DAG processor does."""
    imports_of = importlib.import_module("airflow.utils.file").iter_airflow_imports
    for module in dict.fromkeys(module for file in files for module in imports_of(file)):
        with suppress(Exception, SystemExit):
            importlib.import_module(module)


def _build_a_dag() -> None:
    """Airflow imports modules and looks for providers as it builds its first DAG, task and asset."""
    from airflow.providers.common.compat.assets import Asset

    at = versions.modules()
    importlib.import_module("airflow.version")
    dag = importlib.import_module(at.dag).DAG("warm_up", schedule="0 0 * * *", start_date=_DAY)
    with dag:
        importlib.import_module(at.operator).BaseOperator(task_id="classic")
        importlib.import_module(at.decorators).task(_nothing, outlets=[Asset(_URI)])()
    plain.pack(plain.Loaded([plain.describe(dag)], []))


def _nothing() -> None:
    pass
