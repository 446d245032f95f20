"""Run one function over many items, on all the cores that this process may use."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import islice
from threading import Event, Lock
from typing import Any, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds one batch's activations, about half a gigabyte for 30 seconds.
_MOST_THREADS = 8
# Starting a process costs about as much as this many short clips.
_ITEMS_PER_PROCESS = 50
# An endless wait cannot be interrupted on Windows.
_SECONDS_BETWEEN_CHECKS = 0.1

_on_one_core = ContextVar("on_one_core", default=False)


class Workers(Protocol):
    """Yields each result as it is finished, in any order."""

    def __call__(
        self, work: Callable[[Item], Result], items: Sequence[Item], /
    ) -> Iterator[Result]: ...


def available_cores() -> int:
    return 1 if _on_one_core.get() else _cores()


@cache
def _cores() -> int:
    """Counted as joblib does, which heeds a container's or a cluster job's limit."""
    from joblib import cpu_count

    return int(cpu_count())


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a thread whose neighbours have the other cores, as on a Dask worker."""
    token = _on_one_core.set(True)
    try:
        yield
    finally:
        _on_one_core.reset(token)


def thread_count() -> int:
    return min(available_cores(), _MOST_THREADS)


def single_threaded(api: str = "blas") -> AbstractContextManager[Any]:
    """Workers that each start a library's own threads would fight over the cores."""
    limit: AbstractContextManager[Any] = _libraries(api).limit(limits=1)
    return limit


@cache
def _libraries(api: str) -> Any:
    return ThreadpoolController().select(user_api=api)


def in_turn(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """For work that starts threads of its own."""
    return map(work, items)


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int | None = None
) -> Iterator[Result]:
    """For work that releases the GIL. On Ctrl-C the items in hand finish, and no more start."""
    waiting, threads = iter(items), threads or thread_count()
    with ThreadPoolExecutor(threads) as pool:
        running = {pool.submit(work, item) for item in islice(waiting, threads)}
        while running:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            # Read first, so that nothing more starts after a failure.
            results = [future.result() for future in finished]
            running |= {pool.submit(work, item) for item in islice(waiting, len(finished))}
            yield from results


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


def in_processes(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """For work that holds the GIL. Unlike multiprocessing, joblib needs no `__main__` guard."""
    from joblib import Parallel, delayed

    jobs = max(1, min(available_cores(), len(items) // _ITEMS_PER_PROCESS))
    yield from Parallel(jobs, return_as="generator_unordered")(map(delayed(work), items))
