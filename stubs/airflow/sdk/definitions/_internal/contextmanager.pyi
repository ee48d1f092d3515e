from typing import Any

_CURRENT_CONTEXT: list[Any]
