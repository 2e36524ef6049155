"""Spreading work over the cores that this process may use."""

import math
import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

In = TypeVar("In")
Out = TypeVar("Out")

_thread = threading.local()


@cache
def usable_cores() -> int:
    """The cores left by CPU affinity and by a container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no control group, or a quota of "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores


def ordered_map(work: Callable[[In], Out], items: Iterable[In], jobs: int | None = None) -> Generator[Out]:
    """Like `map`, on `jobs` threads. It reads only a few items ahead, so memory stays flat.

    Maps that `work` itself starts all share `jobs` more threads, where each would start as many of its own.
    """
    jobs, items = jobs or usable_cores(), iter(items)
    first = list(islice(items, min(jobs, 2)))
    if len(first) < 2:  # one job or one item: a thread would only add its cost
        yield from map(work, chain(first, items))
        return
    pending: deque[Future[Out]] = deque()
    with _pool(jobs) as pool:
        try:
            for item in chain(first, items):
                pending.append(pool.submit(work, item))
                while pending and (len(pending) >= 4 * jobs or pending[0].done()):
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


@contextmanager
def _pool(jobs: int) -> Iterator[ThreadPoolExecutor]:
    if shared := getattr(_thread, "inner_pool", None):
        yield shared
        return
    inner = ThreadPoolExecutor(jobs)
    outer = ThreadPoolExecutor(jobs, initializer=lambda: setattr(_thread, "inner_pool", inner))
    try:
        yield outer
    finally:
        for pool in (outer, inner):
            pool.shutdown(wait=False)
