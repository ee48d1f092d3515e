from typing import Any

conf: Any
Stats: Any
