from collections.abc import Callable
from typing import Any

from airflow.sdk.definitions.dag import DAG

class SerializedDagModel:
    id: Any
    dag_version_id: Any
    dag_id: Any
    dag_hash: Any
    get: Callable[..., SerializedDagModel | None]
    @property
    def dag(self) -> DAG: ...
