"""A cached property that is safe in a process which forks."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")


class cached_property(Generic[T]):
    """Before Python 3.12, that of `functools` has a lock. A fork never gets one that another thread held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return cast("T", self)
        value: T = instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))
        return value
