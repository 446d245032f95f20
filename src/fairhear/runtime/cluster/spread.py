"""Spreading work over a Dask cluster if there is one, and else over this machine."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from fairhear.runtime.extras import require_extra
from fairhear.runtime.workers import Item, Result, Workers, in_processes, in_threads

_client: ContextVar[Any] = ContextVar("client", default=None)


@contextmanager
def on_cluster(scheduler: object) -> Iterator[None]:
    """Inside, `spread` uses this address or `distributed.Client`. None changes nothing."""
    if scheduler is None:
        yield
        return
    require_extra("cluster", "--scheduler")
    from fairhear.runtime.cluster.client import connected

    with connected(scheduler) as client:
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


@contextmanager
def off_cluster() -> Iterator[None]:
    token = _client.set(None)
    try:
        yield
    finally:
        _client.reset(token)


def has_cluster() -> bool:
    return _client.get() is not None


def spread(
    start: Callable[[], AbstractContextManager[Callable[[Item], Result]]],
    items: Sequence[Item],
    local: Workers = in_threads,
    batch: int = 1,
) -> Generator[Result, None, None]:
    """Each item's result as it is finished, in any order. An item may be worked on twice.

    `start` gives the function to apply, as in `lambda: nullcontext(work)`. It is shipped, with all
    that it refers to, and entered once on each worker of the cluster. There, a task is `batch`
    items, several threads call the function, and `available_cores()` is 1. Without a cluster
    `start` is entered once here, and `local` applies the function.
    """
    if not items:
        return
    if not has_cluster():
        with start() as work:
            yield from local(work, items)
        return
    from fairhear.runtime.cluster.client import dispatch

    yield from dispatch(
        _client.get(), start, items, batch, is_thread_safe=local is not in_processes
    )
