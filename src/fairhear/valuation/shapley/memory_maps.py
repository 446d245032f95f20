"""Reading arrays that may be memory maps, without drawing the whole of one into memory."""

import hashlib
import mmap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from fairhear.arrays import AnyArray

_STRETCH_BYTES = 2**25


def release(view: AnyArray) -> None:
    """Let go of the pages behind part of a memory map, which count as the process's memory."""
    owner: Any = view
    while isinstance(owner, np.ndarray) and not isinstance(owner.base, mmap.mmap):
        owner = owner.base
    # A copy-on-write map would lose its changes, and Windows has no such call.
    if view.size and getattr(owner, "mode", "c") != "c" and hasattr(mmap, "MADV_DONTNEED"):
        base = byte_bounds(np.frombuffer(owner.base, np.uint8))[0]
        low, high = (address - base for address in byte_bounds(view))
        low -= low % mmap.PAGESIZE
        owner.base.madvise(mmap.MADV_DONTNEED, low, high - low)


def stretches(array: AnyArray) -> Iterator[tuple[int, AnyArray]]:
    """Consecutive views of some megabytes, each with its first row, and released after use."""
    step = max(1, _STRETCH_BYTES // max(1, array[:1].nbytes))
    for start in range(0, len(array), step):
        yield start, array[start : start + step]
        release(array[start : start + step])


def gather(array: AnyArray, rows: AnyArray) -> AnyArray:
    """`array[rows]`, a stretch at a time."""
    out, order = np.empty((len(rows), *array.shape[1:]), array.dtype), np.argsort(rows)
    ascending = rows[order]
    for start, stretch in stretches(array):
        within = slice(*np.searchsorted(ascending, [start, start + len(stretch)]))
        out[order[within]] = stretch[ascending[within] - start]
    return out


def digest(*arrays: AnyArray) -> str:
    hashed = hashlib.sha256()
    for array in arrays:
        hashed.update(f"{array.dtype}{array.shape}".encode())
        for _, stretch in stretches(array):
            hashed.update(np.ascontiguousarray(stretch).view(np.uint8).data)
    return hashed.hexdigest()
