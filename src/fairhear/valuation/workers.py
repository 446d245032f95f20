"""Threads that share a list of small tasks, and stop between two of them on Ctrl-C."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import cache
from threading import Event, Lock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

# An endless wait cannot be interrupted on Windows.
_SECONDS_BETWEEN_CHECKS = 0.1


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def single_threaded_blas() -> AbstractContextManager[Any]:
    limit: AbstractContextManager[Any] = _libraries().limit(limits=1, user_api="blas")
    return limit


@cache
def _libraries() -> Any:
    return ThreadpoolController()


def share(
    work: Callable[[Iterator[int]], Result], tasks: Sequence[int], threads: int
) -> list[Result]:
    """Call `work` once in each thread. Between them, their iterators yield every task once."""
    threads = min(threads, len(tasks))
    if threads <= 1:
        return [work(iter(tasks))]
    remaining, lock, stop = iter(tasks), Lock(), Event()

    def next_task() -> int | None:
        with lock:
            return None if stop.is_set() else next(remaining, None)

    with ThreadPoolExecutor(threads) as pool:
        try:
            futures = [pool.submit(work, iter(next_task, None)) for _ in range(threads)]
            running = set(futures)
            while running:
                finished, running = wait(running, _SECONDS_BETWEEN_CHECKS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
        finally:
            stop.set()
    return [future.result() for future in futures]
