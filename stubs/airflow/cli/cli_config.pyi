from collections.abc import Callable
from typing import Any

ActionCommand: Callable[..., Any]
Arg: Callable[..., Any]
GroupCommand: Callable[..., Any]
