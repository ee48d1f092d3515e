from collections.abc import Callable
from typing import Any

get_listener_manager: Callable[..., Any]
