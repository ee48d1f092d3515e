"""A nightly DAG with one task of each common sort: a command, a Python function and a query."""

import csv
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.openlineage.extractors import OperatorLineage
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Asset

from benchmarks import workloads


class Query(SQLExecuteQueryOperator):
    """It is told its lineage, which the operator would otherwise ask of a database."""

    def __init__(self, *, found: OperatorLineage, **kwargs: Any) -> None:
        super().__init__(conn_id="warehouse", **kwargs)
        self._find = lambda: found  # or full task info would show it

    def get_openlineage_facets_on_start(self) -> OperatorLineage:
        return self._find()

    def get_openlineage_facets_on_complete(self, task_instance: object) -> OperatorLineage:
        return self._find()


def drop_test_orders(day: str) -> int:
    with Path(f"/data/raw/{day}.csv").open() as raw:
        orders = [row for row in csv.DictReader(raw) if not row["email"].endswith("@example.com")]
    with Path(f"/data/clean/{day}.csv").open("w") as clean:
        writer = csv.DictWriter(clean, fieldnames=list(orders[0]))
        writer.writeheader()
        writer.writerows(orders)
    return len(orders)


def nightly(policy: dict[str, Any] | None = None, more_tasks: int = 0, silences: bool = False) -> DAG:
    default_args: dict[str, Any] = {"owner": "sales-data", "retries": 2, "retry_delay": timedelta(minutes=5)}
    if policy:
        default_args["lineage_policy"] = policy
    export, raw, clean = (
        Asset(uri) for uri in ("file:///mnt/shop/orders", "file:///data/raw", "file:///data/clean")
    )
    with DAG(
        "daily_sales",
        description="Sums the shop's orders by day.",
        schedule="@daily",
        start_date=datetime(2026, 1, 1),
        tags=["sales", "nightly"],
        default_args=default_args,
    ) as dag:
        fetch = BashOperator(
            task_id="fetch",
            bash_command="rsync --checksum /mnt/shop/orders/{{ ds }}.csv /data/raw/",
            inlets=[export],
            outlets=[raw],
        )
        tidy = PythonOperator(
            task_id="tidy",
            python_callable=drop_test_orders,
            op_kwargs={"day": "{{ ds }}"},
            inlets=[raw],
            outlets=[clean],
        )
        fetch >> tidy >> Query(task_id="total", sql=workloads.SQL, found=workloads.lineage())
        for number in range(more_tasks):
            silent = {"lineage_policy": {"emit": False}} if silences and number % 10 == 0 else {}
            BashOperator(task_id=f"other_{number}", bash_command="true", **silent)
    return dag
