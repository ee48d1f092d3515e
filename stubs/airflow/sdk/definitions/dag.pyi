from collections.abc import Callable, Collection
from typing import Any

from airflow.models.dagrun import DagRun
from airflow.sdk.bases.operator import BaseOperator
from airflow.sdk.definitions.mappedoperator import MappedOperator

class DAG:
    dag_id: str
    default_args: dict[str, Any]
    fileloc: str
    params: Any
    tags: Collection[str] | None
    task_dict: dict[str, BaseOperator | MappedOperator]
    task_group: Any
    test: Callable[..., DagRun]
    def __attrs_post_init__(self) -> None: ...
