"""How a case measures time and memory."""

import gc
import os
import resource
import threading
import time
import tracemalloc
from collections.abc import Callable, Mapping
from contextlib import suppress

import psutil

Numbers = dict[str, float]


def cpu(function: Callable[[], object]) -> float:
    """CPU seconds of one call. A full collection of Airflow's heap would land on a random side."""
    gc.collect()
    gc.disable()
    start = time.process_time()
    function()
    took = time.process_time() - start
    gc.enable()
    return took


def cpu_with_children(function: Callable[[], object]) -> float:
    """The same, with the processes that the call has started and waited for."""
    before = _cpu_of_children()
    own = cpu(function)
    return own + _cpu_of_children() - before


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def least_by_turns(functions: Mapping[str, Callable[[], object]], repeats: int) -> Numbers:
    return {name: min(each) for name, each in by_turns(functions, repeats).items()}


def by_turns(functions: Mapping[str, Callable[[], object]], repeats: int) -> dict[str, list[float]]:
    """The CPU times of each function. Taking turns spreads the machine's load over all of them."""
    gc.collect()
    gc.freeze()  # or each measurement would first wait for a collection of Airflow's heap
    times: dict[str, list[float]] = {name: [] for name in functions}
    for _ in range(repeats):
        for name, function in functions.items():
            times[name].append(cpu(function))
    return times


def keep_to_one_core() -> None:
    """Two processes that share a core also share its speed, which on a busy host can halve."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def wall(function: Callable[[], object]) -> float:
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def peak_of_children(function: Callable[[], object]) -> float:
    """The most bytes that the processes under this one hold together. A shared page counts once (PSS)."""
    done = threading.Event()
    samples = []

    def sample() -> None:
        while not done.wait(0.02):
            samples.append(_held_by_children())

    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        function()
    finally:
        done.set()
        sampler.join()
    return max(samples)


def _held_by_children() -> int:
    held = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):  # it has ended since
            held += child.memory_full_info().pss
    return held


def peak_memory(function: Callable[[], object]) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak
