"""Operators of providers, whose base class a checker cannot find on Airflow 2."""

from typing import Any

from airflow.providers.common.sql.operators.generic_transfer import GenericTransfer
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.sensors.bash import BashSensor


class Backup(BashOperator):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)


BashOperator(task_id="a", bash_command="./a", lineage_policy={"emit": False})
BashOperator(task_id="a", bash_command="./a", lineage_policy={"emitt": False})  # wrong: plugin
BashSensor(task_id="a", bash_command="./a", lineage_policy={"emit": "false"})  # wrong: plugin
EmptyOperator(task_id="a", lineage_policy="quiet")  # wrong: plugin
Backup(task_id="a", lineage_policy={"emitt": False})  # wrong: plugin
GenericTransfer(
    task_id="a",
    sql="SELECT 1",
    destination_table="t",
    source_conn_id="a",
    destination_conn_id="b",
    lineage_policy={"emitt": False},  # wrong: plugin
)
