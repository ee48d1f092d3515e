from collections.abc import Callable
from typing import Any

class DagRun:
    dag_id: Any
    run_id: Any
    conf: Any
    state: Any
    get_task_instances: Callable[..., list[Any]]
    run_type: Any
