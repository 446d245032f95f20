"""Which training rows need an exact distance: the nearest, and any crowd that float32 blurs.

Rows are counted into bins of log(distance + slack). On that scale the error of a rough distance
is the same everywhere, so two rows can be out of order only if they are within a few bins.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

_BIN_BITS = 13
_BINS_PER_OCTAVE = 2**_BIN_BITS
_LAST_BIN = 12 * _BINS_PER_OCTAVE
# A bin is a crowd when it holds more than one row for each so many nearer ones.
_CROWD = 8


@njit(cache=True, nogil=True)
def rough_distances(
    products: NDArray[np.float32],
    norms: NDArray[np.float64],
    query_norm: float,
    units: float,
    out: NDArray[np.float64],
) -> None:
    for row in range(len(out)):
        out[row] = max(norms[row] + query_norm - 2.0 * products[row], 0.0) * units


@njit(cache=True, nogil=True)
def shortlist(
    distances: NDArray[np.float64],
    slack: float,
    relative_error: float,
    exact_ranks: int,
    absent: NDArray[np.uint32],
    bins: NDArray[np.uint32],
    out: NDArray[np.uint32],
) -> NDArray[np.uint32]:
    """Rows, ascending and none `absent`, that include the true nearest `exact_ranks`."""
    first, last = _fill_bins(distances, slack, bins)
    bins[absent] = last + 1
    counts = np.empty(last + 2, np.uint32)
    counts[first:] = 0
    for row in range(len(bins)):
        counts[bins[row]] += 1

    # Both rows of a pair may err, and the narrowest bin is half of 1 / _BINS_PER_OCTAVE wide.
    reach = int(2.1 * relative_error * 2 * _BINS_PER_OCTAVE) + 1
    chosen = np.zeros(last + 2, np.bool_)
    nearer = 0
    for index in range(first, last + 1):
        count = counts[index]
        if count and (nearer < exact_ranks or count * _CROWD > nearer):
            chosen[max(index - reach, 0) : min(index + reach, last) + 1] = True
        nearer += count

    size = 0
    for row in range(len(bins)):
        if chosen[bins[row]]:
            out[size] = row
            size += 1
    return out[:size]


@njit(cache=True, nogil=True)
def _fill_bins(
    distances: NDArray[np.float64], slack: float, bins: NDArray[np.uint32]
) -> tuple[int, int]:
    origin = _logarithm(slack)
    first, last = _LAST_BIN, 0
    for row in range(len(bins)):
        index = min(_logarithm(distances[row] + slack) - origin, _LAST_BIN)
        bins[row] = index
        first, last = min(first, index), max(last, index)
    return first, last


@njit(cache=True, nogil=True)
def _logarithm(value: float) -> int:
    # The exponent and leading mantissa bits of a positive float.
    return int(np.float64(value).view(np.int64) >> (52 - _BIN_BITS))
