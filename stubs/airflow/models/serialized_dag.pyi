from collections.abc import Callable
from typing import Any

from airflow.sdk.definitions.dag import DAG

class SerializedDagModel:
    dag_id: Any
    dag_hash: Any
    get: Callable[..., SerializedDagModel | None]
    @property
    def dag(self) -> DAG: ...
