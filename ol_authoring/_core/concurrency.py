"""Keeps a process that forks while another thread decides from leaving its child in a bad state.

A child has only the thread that forked, so a lock that another thread held is never released there.
"""

from __future__ import annotations

import os
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")

#: A thread that is stuck must not stop the process from forking.
_MAX_DELAY_SECONDS = 5.0
_POLL_SECONDS = 0.001

#: The threads that are inside `delaying_forks`.
_busy: set[int] = set()
#: Held during a fork, so that no thread becomes busy then.
_entry = threading.RLock()


class cached_property(Generic[T]):
    """That of `functools` without its lock, which before Python 3.12 all instances of a class share."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:
            return cast("T", self)
        value: T = instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))
        return value


@contextmanager
def delaying_forks() -> Iterator[None]:
    """Have a fork in another thread wait for this block or function. Threads do not wait for each other.

    It is for short work that takes a lock which is not ours, as the first import of a module does.
    """
    thread = threading.get_ident()
    if thread in _busy:
        yield
        return
    try:
        with _entry:
            _busy.add(thread)
        yield
    finally:
        _busy.discard(thread)


def _before_fork() -> None:
    _entry.acquire()
    deadline = time.monotonic() + _MAX_DELAY_SECONDS
    while _busy - {threading.get_ident()} and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


def _in_parent() -> None:
    _entry.release()


def _in_child() -> None:
    global _entry
    _entry = threading.RLock()
    _busy.intersection_update({threading.get_ident()})


if hasattr(os, "register_at_fork"):  # the mypy plugin also runs on Windows
    os.register_at_fork(before=_before_fork, after_in_parent=_in_parent, after_in_child=_in_child)


class _InThread:
    """Stands in a warnings filter for the regex of the message, and matches all that one thread warns of."""

    def __init__(self) -> None:
        self.thread: int | None = threading.get_ident()

    def match(self, message: str) -> bool:
        return self.thread == threading.get_ident()


@contextmanager
def ignoring_warnings() -> Iterator[None]:
    """Ignore this thread's warnings. `catch_warnings` would swap the filters of all threads and forks."""
    in_thread = _InThread()
    entry = ("ignore", in_thread, Warning, None, 0)
    filters = cast("list[object]", warnings.filters)
    with delaying_forks():
        filters.insert(0, entry)
        try:
            yield
        finally:
            in_thread.thread = None  # another thread may have copied the filters
            with suppress(ValueError):  # or reset them
                filters.remove(entry)
