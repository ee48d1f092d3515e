from typing import Any

class TaskInstance:
    dag_id: Any
    task_id: Any
    run_id: Any
    map_index: Any
    try_number: Any
