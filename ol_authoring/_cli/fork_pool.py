"""Does each piece of work in a fork of its own, on all cores, and outlasts whatever the work does.

The pools of `multiprocessing` and `concurrent.futures` reuse a process, cannot end one that hangs, and wait
for the threads and processes that it leaves behind.
"""

import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from multiprocessing import connection
from typing import NamedTuple

from ol_authoring._cli import console
from ol_authoring._core.errors import PolicyError

#: A grandchild can hold a child's sentinel open after the child has ended, so we also look this often.
_LOOK_SECONDS = 0.05
_STOP_SIGNALS = (signal.SIGTERM, signal.SIGHUP)
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Outcome(NamedTuple):
    #: What the work returned. It is empty or cut short if the process ended early.
    answer: bytes
    #: The exit status, or minus the number of the signal that ended the process. None after a time-out.
    status: int | None


class _Child:
    def __init__(self, work: Callable[[str], bytes], item: str, seconds: float, hidden: Sequence[int]):
        self.item, self.deadline = item, time.monotonic() + seconds
        self._status: int | None = None
        console.flush()  # or the child would write the same text again
        try:
            self._answer = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115  (`end` closes it)
            self.sentinel, held_by_child = os.pipe()
            self._pid = os.fork()
        except OSError as error:
            raise PolicyError(
                f"{item}: no process could be started to load it ({error.strerror}). "
                "Free some memory, or raise the limits on processes and open files."
            ) from None
        if not self._pid:
            leave = os._exit  # the work may replace it
            try:
                self._serve(work, hidden)
            finally:  # it waits for no thread, and runs no exit handler of ours or the work's
                leave(1)
        os.close(held_by_child)

    def _serve(self, work: Callable[[str], bytes], hidden: Sequence[int]) -> None:
        os.setsid()  # to leave the terminal, and lead a process group that can be ended as one
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        nothing, pid = os.open(os.devnull, os.O_RDWR), os.getpid()
        for descriptor in (0, *hidden):
            os.dup2(nothing, descriptor)
        answer = work(self.item)
        console.flush()
        if os.getpid() == pid:  # a fork that the work made comes this way too
            self._answer.write(answer)

    def reap(self, flags: int = os.WNOHANG) -> bool:
        """Whether the process has ended."""
        if self._status is None and (ended := os.waitpid(self._pid, flags))[0]:
            self._status = os.waitstatus_to_exitcode(ended[1])
        return self._status is not None

    def end(self, *, timed_out: bool = False) -> Outcome:
        """End the child, and the processes that it has started."""
        os.close(self.sentinel)
        if not self.reap():
            os.kill(self._pid, signal.SIGKILL)
            self.reap(0)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._pid, signal.SIGKILL)
        with self._answer:
            self._answer.seek(0)
            return Outcome(self._answer.read(), None if timed_out else self._status)


def run_each(
    work: Callable[[str], bytes], items: Iterable[str], *, seconds: float, hidden: Sequence[int]
) -> dict[str, Outcome]:
    """The outcome for each item, in the order of their names. No child can reach the descriptors `hidden`."""
    outcomes: dict[str, Outcome] = {}
    running: list[_Child] = []

    def wait(until_at_most: int) -> None:
        while len(running) > until_at_most:
            ending = connection.wait([child.sentinel for child in running], _LOOK_SECONDS)
            for child in running.copy():
                has_ended = child.sentinel in ending or child.reap()
                if has_ended or time.monotonic() > child.deadline:
                    running.remove(child)
                    outcomes[child.item] = child.end(timed_out=not has_ended)

    with ExitStack() as stack:
        # A signal to our process group does not reach the children, so we must live to end them.
        for number in (each for each in _STOP_SIGNALS if signal.getsignal(each) == signal.SIG_DFL):
            signal.signal(number, lambda received, _: sys.exit(128 + received))
            stack.callback(signal.signal, number, signal.SIG_DFL)
        stack.callback(lambda: [child.end() for child in running])
        for item in items:
            wait(until_at_most=CORES - 1)
            running.append(_Child(work, item, seconds, hidden))
        wait(until_at_most=0)
    return dict(sorted(outcomes.items()))
