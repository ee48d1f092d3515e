from typing import Any

AIRFLOW_HOME: str
conf: Any
