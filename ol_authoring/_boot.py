"""The `airflow.policy` entry point, which every Airflow process loads during `import airflow`."""

import logging

from airflow.policies import hookimpl

from ol_authoring._authoring import layering, mistakes
from ol_authoring._compat import patching
from ol_authoring._compat.objects import DAG, Task

try:
    from ol_authoring._seams import all_seams

    patching.install(all_seams())
except Exception:  # `import airflow` must go on; a DAG that uses a policy then fails to import
    logging.getLogger("ol_authoring").exception("ol-authoring could not start.")


@hookimpl(trylast=True)  # after the admin's cluster policies, so that their mistakes are seen too
def dag_policy(dag: DAG) -> None:
    # A policy can have been put into `default_args` after the DAG was made.
    layering.replace_with_layer(dag.default_args, "DAG", layering.file_of(dag))
    mistakes.warn_about_dag(dag)


@hookimpl(trylast=True)
def task_policy(task: Task) -> None:
    mistakes.warn_about_task(task)
