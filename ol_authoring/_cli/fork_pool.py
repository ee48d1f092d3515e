"""Does each piece of work in a fork of its own, on all cores, and outlasts whatever the work does.

The pools of `multiprocessing` and `concurrent.futures` reuse a process, cannot end one that hangs, and wait
for the threads and processes that it leaves behind.
"""

from __future__ import annotations

import os
import selectors
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn

from ol_authoring._cli import console
from ol_authoring._core.errors import PolicyError

#: A pipe that a grandchild holds open does not tell that the child has ended, so we also look this often.
_LOOK_SECONDS = 0.05
_CHUNK_BYTES = 65536
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)


@dataclass
class Child:
    pid: int
    pipe: int
    deadline: float
    #: What the work returned. It is empty or cut short if the process ended early.
    answer: bytearray = field(default_factory=bytearray)
    #: The exit status, or minus the number of the signal that ended the process.
    status: int | None = None
    timed_out: bool = False


def run_each(
    work: Callable[[str], bytes], items: Iterable[str], *, seconds: float, hidden: Sequence[int]
) -> dict[str, Child]:
    """Each item's ended child, in the items' order. No child can reach the descriptors `hidden`."""
    children = {}
    cores = _cores()
    with selectors.PollSelector() as running, _exiting_on_signals():
        try:
            for item in items:
                _wait(running, until_at_most=cores - 1)
                child = _start(work, item, seconds, hidden)
                running.register(child.pipe, selectors.EVENT_READ, child)
                children[item] = child
            _wait(running, until_at_most=0)
        finally:
            for child in _children(running):
                _end(child, running)
    return children


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """A signal to our process group does not reach the children, so we must live to end them."""
    fatal = [number for number in _STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in fatal:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _start(work: Callable[[str], bytes], item: str, seconds: float, hidden: Sequence[int]) -> Child:
    console.flush()  # or the child would write the same text again
    try:
        reader, writer = os.pipe()
        pid = os.fork()
    except OSError as error:
        raise PolicyError(
            f"{item}: no process could be started to load it ({error.strerror}). "
            "Free some memory, or raise the limits on processes and open files."
        ) from None
    if pid == 0:
        _serve(work, item, writer, [reader, *hidden])
    os.close(writer)
    os.set_blocking(reader, False)
    return Child(pid, reader, time.monotonic() + seconds)


def _serve(work: Callable[[str], bytes], item: str, writer: int, hidden: Sequence[int]) -> NoReturn:
    """The child's whole life. It waits for no thread, and runs no exit handler of ours or the work's."""
    leave = os._exit  # the work may replace it
    status = 1
    try:
        _detach(hidden)
        pid = os.getpid()
        answer = work(item)
        console.flush()
        if os.getpid() == pid:  # a fork that the work made comes this way too
            while answer:
                answer = answer[os.write(writer, answer) :]
        status = 0
    finally:
        leave(status)


def _detach(hidden: Sequence[int]) -> None:
    """Leave the terminal, and lead a process group that can be ended as one."""
    os.setsid()
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    nothing = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, *hidden):
        os.dup2(nothing, descriptor)


def _children(running: selectors.BaseSelector) -> list[Child]:
    return [key.data for key in running.get_map().values()]


def _wait(running: selectors.BaseSelector, *, until_at_most: int) -> None:
    while len(running.get_map()) > until_at_most:
        running.select(_LOOK_SECONDS)
        for child in _children(running):
            _reap(child, os.WNOHANG)
            pipe_is_open = _read(child)
            if not pipe_is_open or child.status is not None:
                _end(child, running)
            elif time.monotonic() > child.deadline:
                child.timed_out = True
                _end(child, running)


def _read(child: Child) -> bool:
    """Take what is in the pipe, and say whether more may come."""
    try:
        while chunk := os.read(child.pipe, _CHUNK_BYTES):
            child.answer += chunk
    except BlockingIOError:
        return True
    return False


def _reap(child: Child, flags: int) -> None:
    pid, status = os.waitpid(child.pid, flags)
    if pid:
        child.status = os.waitstatus_to_exitcode(status)


def _end(child: Child, running: selectors.BaseSelector) -> None:
    """End the child, and the processes that it has started."""
    running.unregister(child.pipe)
    os.close(child.pipe)
    if child.status is None:
        os.kill(child.pid, signal.SIGKILL)
        _reap(child, 0)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)
