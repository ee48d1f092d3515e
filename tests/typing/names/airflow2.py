"""What the samples import as `airflow_names` on Airflow 2."""

from airflow.decorators import dag, task, task_group
from airflow.decorators.base import Task
from airflow.models.baseoperator import BaseOperator
from airflow.models.dag import DAG
from airflow.models.mappedoperator import MappedOperator
from airflow.models.xcom_arg import XComArg
from airflow.operators.bash import BashOperator
from airflow.operators.empty import EmptyOperator
from airflow.sensors.bash import BashSensor
from airflow.utils.task_group import TaskGroup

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
