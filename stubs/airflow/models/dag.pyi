from typing import Any

class DagModel:
    dag_id: Any
    is_stale: Any
