from collections.abc import Iterator
from typing import Any

class XComArg:
    def iter_references(self) -> Iterator[tuple[Any, str]]: ...
