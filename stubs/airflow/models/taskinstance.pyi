from collections.abc import Callable
from typing import Any

class TaskInstance:
    dag_id: Any
    task_id: Any
    run_id: Any
    map_index: Any
    try_number: Any
    handle_failure: Callable[..., Any]
