"""What runs on a Dask worker."""

import pickle
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, chdir, nullcontext
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
from distributed import get_worker

from fairhear.errors import ClusterError, InputError
from fairhear.runtime.workers import on_one_core
from fairhear.version import VERSION


class Parcel:
    """Passes through the scheduler unopened, and as an array, which may exceed 2 GB."""

    def __init__(self, content: object) -> None:
        self._pickled = np.frombuffer(cloudpickle.dumps(content), np.uint8)

    def open(self) -> Any:
        return pickle.loads(self._pickled.data)


@dataclass(frozen=True)
class Shipment:
    """All that a worker needs once. `key` is its name on the cluster."""

    key: str
    start: Parcel
    is_thread_safe: bool
    folder: Path
    version: str

    def __call__(self) -> "Shipment":
        """As a task's result it travels between workers, and outlives the loss of any."""
        return self


_starting, _taking_turns = Lock(), Lock()
_started: dict[str, tuple[Callable[[Any], Any], ExitStack]] = {}


def run_batch(shipment: Shipment, items: Parcel) -> list[Any]:
    with on_one_core():
        with _starting:
            if shipment.key not in _started:
                _start(shipment)
            work, _ = _started[shipment.key]
        with nullcontext() if shipment.is_thread_safe else _taking_turns:
            return [work(item) for item in items.open()]


def stop(key: str) -> None:
    if started := _started.pop(key, None):
        started[1].close()


def _start(shipment: Shipment) -> None:
    worker = get_worker()
    if shipment.version != VERSION:
        raise ClusterError(
            f"The worker {worker.address} has fairhear {VERSION}, and this machine "
            f"has {shipment.version}. Start the cluster from the same environment."
        )
    # A client that was killed could not stop its own work.
    for key in _started.keys() - worker.state.tasks.keys():
        stop(key)
    start: Callable[[], AbstractContextManager[Any]] = shipment.start.open()
    stack = ExitStack()
    try:
        # A model's folder may be named from where the command was given.
        with chdir(shipment.folder) if shipment.folder.is_dir() else nullcontext():
            _started[shipment.key] = stack.enter_context(start()), stack
    except InputError as error:
        raise ClusterError(f"On the worker {worker.address}: {error}") from None
