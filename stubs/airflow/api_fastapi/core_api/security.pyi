from collections.abc import Callable
from typing import Any

get_user: Callable[..., Any]
requires_access_dag: Callable[..., Any]
