from collections.abc import Callable
from typing import Any

from airflow.sdk.definitions.dag import DAG
from airflow.sdk.definitions.taskgroup import TaskGroup

class BaseOperator:
    task_id: str
    owner: str
    task_group: TaskGroup | None
    params: Any
    partial: Callable[..., Any]
    @property
    def dag_id(self) -> str: ...
    @property
    def task_type(self) -> str: ...
    def get_dag(self) -> DAG | None: ...
