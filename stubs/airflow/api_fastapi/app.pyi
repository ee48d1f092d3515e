from collections.abc import Callable
from typing import Any

get_auth_manager: Callable[..., Any]
