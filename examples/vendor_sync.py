"""A third-party task group builds many small tasks. Only the one that matters is in the catalog."""

from collections.abc import Mapping, Sequence
from typing import Any

from airflow.providers.standard.operators.bash import BashOperator
from airflow.sdk import DAG, TaskGroup

from ol_authoring import emission_policy


def vendor_checks(tables: Sequence[str], report_args: Mapping[str, Any]) -> TaskGroup:
    """Stands for a library's function, which knows nothing of lineage policies."""
    with TaskGroup("checks") as group:
        report = BashOperator(task_id="report", bash_command="echo all fresh", **report_args)
        for table in tables:
            BashOperator(task_id=f"probe_{table}", bash_command=f"echo probing {table}") >> report
    return group


with DAG("vendor_sync", schedule=None) as vendor_sync:
    with emission_policy(emit=False, hide_silenced_tasks=True):
        checks = vendor_checks(["orders", "refunds", "stock"], {"lineage_policy": {"emit": True}})

    checks >> BashOperator(task_id="load", bash_command="echo loading")
