"""What the samples import as `airflow_names` on Airflow 3."""

from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.sensors.bash import BashSensor
from airflow.sdk import DAG, BaseOperator, TaskGroup, XComArg, dag, task, task_group
from airflow.sdk.bases.decorator import Task
from airflow.sdk.definitions.mappedoperator import MappedOperator

__all__ = [
    "DAG",
    "BaseOperator",
    "BashOperator",
    "BashSensor",
    "EmptyOperator",
    "MappedOperator",
    "Task",
    "TaskGroup",
    "XComArg",
    "dag",
    "task",
    "task_group",
]
