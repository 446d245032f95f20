"""The client's side of a Dask cluster: connecting, checking, and keeping the workers fed."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

import distributed

from fairhear.errors import ClusterError, InputError
from fairhear.runtime.cluster.worker import Parcel, Shipment, run_batch, stop
from fairhear.version import VERSION

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_COUNTS = 5
# More than the workers can start, so that none waits and an adaptive cluster sees a need to grow.
_TASKS_PER_THREAD = 4
_MUST_MATCH = ("python", "fairhear", "distributed")


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client that was given is left open."""
    if isinstance(scheduler, distributed.Client):
        if scheduler.status != "running" or scheduler.asynchronous:
            raise InputError("The Dask client is closed or asynchronous. Give an open, plain one.")
        _check_versions(scheduler)
        yield scheduler
        return
    try:
        client: Any = distributed.Client(  # type: ignore[no-untyped-call]
            scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://HOST:8786."
        ) from None
    with client:
        _check_versions(client)
        yield client


def dispatch(
    client: Any, start: Callable[[], Any], items: Sequence[Any], batch: int, *, is_thread_safe: bool
) -> Iterator[Any]:
    """The scheduler knows of a few batches for each thread, however many items there are."""
    key = f"fairhear-start-{uuid4().hex}"
    shipment = Shipment(key, Parcel(start), is_thread_safe, Path.cwd(), VERSION)
    batches = (Parcel(items[at : at + batch]) for at in range(0, len(items), batch))
    running: set[Any] = set()
    finished: SimpleQueue[Any] = SimpleQueue()
    threads, counted_at = None, -float("inf")
    shipped = _submit(client, shipment, key=key)
    try:
        while True:
            if time.monotonic() - counted_at >= _SECONDS_BETWEEN_COUNTS:
                threads, counted_at = _count_threads(client, threads), time.monotonic()
            room = max(0, _TASKS_PER_THREAD * (threads or 1) - len(running))
            for parcel in islice(batches, room):
                running.add(future := _submit(client, run_batch, shipped, parcel))
                future.add_done_callback(finished.put)
            if not running:
                return
            with suppress(Empty):
                running.remove(future := finished.get(timeout=_SECONDS_BETWEEN_COUNTS))
                results = _results(client, future)
                future.release()
                yield from results
    finally:
        if client.status == "running":
            with suppress(OSError):
                client.cancel([shipped, *running])
                client.run(stop, key, on_error="ignore")


def _submit(client: Any, *call: Any, **options: Any) -> Any:
    _require_connection(client)
    with warnings.catch_warnings():
        # Dask suggests scattering, but scattered data dies with its worker.
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(*call, pure=False, **options)


def _count_threads(client: Any, before: int | None) -> int:
    _require_connection(client)
    threads: int = sum(client.nthreads().values())
    if not threads and before != 0:
        print("Waiting for a worker to join the cluster.", file=sys.stderr)
    return threads


def _results(client: Any, future: Any) -> list[Any]:
    try:
        results: list[Any] = future.result()
    except (InputError, ClusterError):
        raise
    except Exception as error:
        _require_connection(client)
        # A worker that joined late may be the cause.
        _check_versions(client)
        if isinstance(error, distributed.KilledWorker):
            raise ClusterError(
                "Several workers died on the same task, most likely for lack of memory. Give each "
                "more memory or fewer threads, and run again: finished work is kept."
            ) from None
        raise
    return results


def _require_connection(client: Any) -> None:
    if client.status != "running":
        raise ClusterError(
            "The connection to the Dask scheduler was lost. Start it and run again: "
            "finished work is kept."
        )


def _check_versions(client: Any) -> None:
    found = client.get_versions(packages=["fairhear"])
    ours = _versions(found["client"])
    others = {f"The worker {address}": each for address, each in found["workers"].items()}
    for name, reported in {"The scheduler": found["scheduler"], **others}.items():
        for package, version in _versions(reported).items():
            if version != ours[package]:
                has = f"{package} {version}" if version else f"no {package}"
                raise InputError(
                    f"{name} has {has}, and this machine has {ours[package]}. "
                    "Start the cluster from the same environment."
                )


def _versions(reported: dict[str, Any]) -> dict[str, str | None]:
    versions = {package: reported["packages"].get(package) for package in _MUST_MATCH}
    return versions | {"python": ".".join(versions["python"].split(".")[:2])}
