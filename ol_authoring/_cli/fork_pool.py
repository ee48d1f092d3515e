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
from multiprocessing.context import ForkProcess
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


class _Child(ForkProcess):
    def __init__(self, work: Callable[[str], bytes], item: str, seconds: float, hidden: Sequence[int]):
        super().__init__()
        self._work, self.item, self._hidden = work, item, hidden
        self.deadline = time.monotonic() + seconds
        try:
            self._answer = tempfile.TemporaryFile()  # noqa: SIM115  (`end` closes it)
            self.start()
        except OSError as error:
            raise PolicyError(
                f"{item}: no process could be started to load it ({error.strerror}). "
                "Free some memory, or raise the limits on processes and open files."
            ) from None

    def run(self) -> None:
        """The child's whole life. It waits for no thread, and runs no exit handler of ours or the work's."""
        leave, pid = os._exit, os.getpid()  # the work may replace the first
        os.setsid()  # to leave the terminal, and lead a process group that can be ended as one
        for number in _STOP_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, *self._hidden):
            os.dup2(nothing, descriptor)
        answer = self._work(self.item)
        console.flush()
        if os.getpid() == pid:  # a fork that the work made comes this way too
            self._answer.write(answer)
            self._answer.flush()
        leave(0)

    def end(self) -> Outcome:
        """End the child, and the processes that it has started."""
        status, group = self.exitcode, self.pid
        self.kill()
        self.join()
        self.close()
        with suppress(ProcessLookupError, PermissionError):
            assert group
            os.killpg(group, signal.SIGKILL)
        with self._answer:
            self._answer.seek(0)
            return Outcome(self._answer.read(), status)


def run_each(
    work: Callable[[str], bytes], items: Iterable[str], *, seconds: float, hidden: Sequence[int]
) -> dict[str, Outcome]:
    """The outcome for each item, in the order of their names. No child can reach the descriptors `hidden`."""
    outcomes: dict[str, Outcome] = {}
    running: list[_Child] = []

    def wait(until_at_most: int) -> None:
        while len(running) > until_at_most:
            connection.wait([child.sentinel for child in running], _LOOK_SECONDS)
            for child in [
                each for each in running if not each.is_alive() or time.monotonic() > each.deadline
            ]:
                running.remove(child)
                outcomes[child.item] = child.end()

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
