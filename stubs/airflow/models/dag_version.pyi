from typing import Any

class DagVersion:
    id: Any
    dag_id: Any
    version_number: Any
