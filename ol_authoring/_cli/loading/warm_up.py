"""Does once, before any fork, what each child would otherwise repeat. It runs no author's code."""

from __future__ import annotations

import importlib
from collections.abc import Iterable
from contextlib import suppress

from ol_authoring._cli.loading import plain
from ol_authoring._compat import versions


def prepare_for(files: Iterable[str]) -> None:
    _import_airflow_modules(files)
    with suppress(Exception):  # a DAG file that meets the same fault reports it
        _build_a_dag()


def _import_airflow_modules(files: Iterable[str]) -> None:
    """Those that the files import. Airflow's DAG processor does the same, unless it is told not to."""
    from airflow.configuration import conf

    if not conf.getboolean(versions.release().pre_import_section, "parsing_pre_import_modules"):
        return
    imports_of = importlib.import_module("airflow.utils.file").iter_airflow_imports
    for module in dict.fromkeys(module for file in files for module in imports_of(file)):
        with suppress(Exception, SystemExit):
            importlib.import_module(module)


def _build_a_dag() -> None:
    """Airflow imports modules and fills caches as it builds its first DAG and task."""
    at = versions.modules()
    dag = importlib.import_module(at.dag).DAG("warm_up", schedule=None)
    importlib.import_module(at.operator).BaseOperator(task_id="classic", dag=dag)
    plain.pack(plain.Loaded([plain.Describer().describe(dag)], []))
