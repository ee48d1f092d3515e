from typing import Any

Asset: Any
