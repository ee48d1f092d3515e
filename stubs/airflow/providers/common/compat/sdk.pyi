from typing import Any

conf: Any
