"""Run one function over many items, on all the cores that this process may use."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import cache
from itertools import islice
from typing import Any, Protocol, TypeVar

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each worker holds one clip's activations, about half a gigabyte for 30 seconds.
_MOST_THREADS = 8
# Starting a process costs about as much as this many short clips.
_ITEMS_PER_PROCESS = 50


class Workers(Protocol):
    """Yields each result as it is finished, in any order."""

    def __call__(
        self, work: Callable[[Item], Result], items: Sequence[Item], /
    ) -> Iterator[Result]: ...


def thread_count() -> int:
    return min(int(cpu_count()), _MOST_THREADS)


def single_threaded(api: str = "blas") -> AbstractContextManager[Any]:
    """Workers that each start a library's own threads would fight over the cores."""
    limit: AbstractContextManager[Any] = _libraries(api).limit(limits=1)
    return limit


@cache
def _libraries(api: str) -> Any:
    return ThreadpoolController().select(user_api=api)


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """For work that releases the GIL. On Ctrl-C the items in hand finish, and no more start."""
    waiting = iter(items)
    with ThreadPoolExecutor(thread_count()) as pool:
        running = {pool.submit(work, item) for item in islice(waiting, thread_count())}
        while running:
            finished, running = wait(running, return_when=FIRST_COMPLETED)
            running |= {pool.submit(work, item) for item in islice(waiting, len(finished))}
            yield from (future.result() for future in finished)


def in_processes(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """For work that holds the GIL. Unlike multiprocessing, joblib needs no `__main__` guard."""
    jobs = max(1, min(cpu_count(), len(items) // _ITEMS_PER_PROCESS))
    yield from Parallel(jobs, return_as="generator_unordered")(map(delayed(work), items))
