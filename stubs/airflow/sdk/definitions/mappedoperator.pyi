from collections.abc import Callable
from typing import Any

from airflow.sdk.definitions.dag import DAG
from airflow.sdk.definitions.taskgroup import TaskGroup

class OperatorPartial:
    kwargs: dict[str, Any]
    def expand(self, **mapped_kwargs: Any) -> MappedOperator: ...
    expand_kwargs: Callable[..., MappedOperator]

class MappedOperator:
    task_id: str
    task_group: TaskGroup | None
    params: Any
    operator_class: object
    partial_kwargs: dict[str, Any]
    _task_module: str
    _expand_input_attr: str
    @property
    def dag_id(self) -> str: ...
    @property
    def task_type(self) -> str: ...
    @property
    def owner(self) -> str: ...
    def get_dag(self) -> DAG | None: ...
    def __attrs_post_init__(self) -> None: ...
