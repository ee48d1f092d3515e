"""The `airflow.policy` entry point, which every Airflow process loads during `import airflow`."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from airflow.policies import hookimpl

from ol_authoring._airflow import objects, seams
from ol_authoring._authoring import functions, layering, marks

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG

try:
    seams.install()
except Exception:  # `import airflow` must go on; a DAG that uses a policy then fails to import
    logging.getLogger("ol_authoring").exception("ol-authoring could not start.")


@hookimpl
def dag_policy(dag: DAG) -> None:
    """Report what only the finished DAG shows: late `default_args`, and a task function's policy."""
    layering.of_dag(dag)
    callables = {id(function): function for function in map(objects.callable_of, dag.task_dict.values())}
    for function in callables.values():
        for layer in functions.layers_of(function, "task"):
            marks.warn_if_about_dag_events(layer)
