"""The `airflow.policy` entry point, which every Airflow process loads during `import airflow`."""

from __future__ import annotations

import logging
from typing import TYPE_CHECKING

from airflow.policies import hookimpl

from ol_authoring._airflow import seams
from ol_authoring._authoring import layering, slips

if TYPE_CHECKING:
    from ol_authoring._airflow.objects import DAG

try:
    seams.install()
except Exception:  # `import airflow` must go on; a DAG that uses a policy then fails to import
    logging.getLogger("ol_authoring").exception("ol-authoring could not start.")


@hookimpl
def dag_policy(dag: DAG) -> None:
    layering.of_dag(dag)  # checks a policy that was put into `default_args` late
    slips.report(dag)
