"""One validation row's Shapley values and vote, from its distances to the training rows.

With w(i) = 1 / max(K, i), the recursion unrolls to

    s(i) = m(i) w(i) - sum over matching ranks j > i of (w(j - 1) - w(j))

so rows between two consecutive matches share a value. Only the matches are sorted; a bucket table
drops every other row into its gap between them.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from fairhear.arrays import AnyArray, Floats, Indices, Ints64, UInts32

_BUCKETS_PER_ROW = 8
_MOST_BUCKETS = 2**18
_LONGEST_INSERTION = 32


class _Sorted(NamedTuple):
    """Rows by distance, then by number. Bucket b holds those from starts[b] to starts[b + 1]."""

    rows: UInts32
    distances: Floats  # Ends with an infinity, to stop a search.
    starts: UInts32
    low: float
    density: float


@njit(cache=True, nogil=True)
def add_values(
    distances: Floats, matching: UInts32, k: int, units: float, scratch: UInts32, sums: Ints64
) -> None:
    """Add each row's value, times `units`, to `sums`. A non-match at infinity gets nothing.

    Overwrites `distances` and `scratch`.
    """
    if len(matching) == 0:
        return
    matches = _sort(matching, distances)
    # A match would tie with itself and take the slow search. Park them all in the first gap.
    for row in matching:
        distances[row] = -1.0
    gaps = scratch[0]
    gap_sizes = _fill_gaps(distances, matches, gaps, scratch[1])

    gap_values = np.zeros(len(gap_sizes), np.int64)
    rank = len(distances) - np.int64(gap_sizes[-1]).item()
    value = 0.0
    for gap in range(len(matching) - 1, -1, -1):
        sums[matches.rows[gap]] += np.int64(np.rint((value + 1 / max(k, rank)) * units))
        if rank > k:
            value -= 1 / (rank * (rank - 1.0))
        gap_values[gap] = np.int64(np.rint(value * units))
        rank -= gap_sizes[gap] + 1
    for row in matching:
        sums[row] -= gap_values[0]
    for position in range(len(sums)):
        sums[position] += gap_values[gaps[position]]


@njit(cache=True, nogil=True)
def vote(distances: Floats, candidates: UInts32, labels: Indices, k: int) -> int:
    """The majority label of the nearest k candidates."""
    return int(majority(labels[_sort(candidates, distances).rows[:k]].reshape(1, -1))[0])


@njit(cache=True, nogil=True)
def majority(labels: AnyArray) -> Indices:
    """Of each row, nearest first. -1 is no label. A tie goes to the one with the nearest member."""
    winners, votes = np.full(len(labels), -1, np.intp), np.zeros(labels.max() + 2, np.int32)
    for place, row in enumerate(labels):
        for label in row:
            votes[label] += label >= 0
        most = 0
        for label in row:
            if votes[label] > most:
                winners[place], most = label, votes[label]
            votes[label] = 0
    return winners


@njit(cache=True, nogil=True)
def _fill_gaps(distances: Floats, matches: _Sorted, gaps: UInts32, unsettled: UInts32) -> UInts32:
    """Set each row's gap, the number of matches before it. Returns each gap's number of rows."""
    rows, bounds, starts, low, density = matches
    _fill_buckets(distances, low, density, len(starts) - 1, gaps)
    # A bucket's gap and whether it holds a match, in one number, so that a row needs one look-up.
    codes = np.empty(len(starts) - 1, np.uint32)
    for bucket in range(len(codes)):
        codes[bucket] = 2 * starts[bucket] + (starts[bucket + 1] != starts[bucket])
    # Unsigned indexes spare Numba a check for negative ones, and sums of booleans spare a branch.
    one, count, sizes = np.uint64(1), np.uint64(0), np.zeros(len(bounds), np.uint32)
    for position in range(len(gaps)):
        code = np.uint64(codes[gaps[position]])
        unsettled[count] = position
        count += code & one
        gaps[position] = code >> one
        sizes[code >> one] += 1
    for row in unsettled[:count]:
        distance, gap = distances[row], np.uint64(gaps[row])
        sizes[gap] -= 1
        gap += np.uint64(bounds[gap] < distance)
        gap += np.uint64(bounds[gap] < distance)
        if bounds[gap] <= distance:
            end = np.uint64(starts[_bucket(distance, low, density, len(starts) - 1) + 1])
            while gap < end:
                middle = (gap + end) >> one
                bound = bounds[middle]
                if bound < distance or (bound == distance and rows[middle] < row):
                    gap = middle + one
                else:
                    end = middle
        gaps[row] = gap
        sizes[gap] += 1
    return sizes


@njit(cache=True, nogil=True)
def _sort(rows: UInts32, distances: Floats) -> _Sorted:
    """A stable bucket sort of ascending `rows`."""
    keys = distances[rows]
    count = min(_BUCKETS_PER_ROW * len(rows), _MOST_BUCKETS)
    low, high = _span(keys)
    density = (count - 2) / max(high - low, 1e-290)
    buckets = np.empty(len(rows), np.uint32)
    _fill_buckets(keys, low, density, count, buckets)

    starts = np.zeros(count + 1, np.uint32)
    for bucket in buckets:
        starts[bucket] += 1
    total = np.uint32(0)
    for index in range(count + 1):
        total += starts[index]
        starts[index] = total
    ordered, bounds = np.empty_like(rows), np.full(len(rows) + 1, np.inf)
    for index in range(len(rows) - 1, -1, -1):
        starts[buckets[index]] -= 1
        place = starts[buckets[index]]
        ordered[place], bounds[place] = rows[index], keys[index]
    result = _Sorted(ordered, bounds, starts, low, density)
    _sort_within_buckets(result)
    return result


@njit(cache=True, nogil=True)
def _sort_within_buckets(nearly: _Sorted) -> None:
    rows, keys, starts, low, density = nearly
    for index in range(1, len(rows)):
        row, key, place = rows[index], keys[index], index
        while place > 0 and keys[place - 1] > key:
            rows[place], keys[place] = rows[place - 1], keys[place - 1]
            place -= 1
        rows[place], keys[place] = row, key
        if index - place > _LONGEST_INSERTION:
            # A crowded bucket, where insertion would take quadratic time.
            bucket = _bucket(key, low, density, len(starts) - 1)
            start, stop = starts[bucket], starts[bucket + 1]
            order = np.argsort(keys[start:stop], kind="mergesort")
            sorted_rows, sorted_keys = rows[start:stop][order], keys[start:stop][order]
            for offset in range(len(order)):
                rows[start + offset] = sorted_rows[offset]
                keys[start + offset] = sorted_keys[offset]


@njit(cache=True, nogil=True)
def _span(keys: Floats) -> tuple[float, float]:
    """The range to cut into buckets. An outlier must not stretch it."""
    low = high = keys[0]
    for key in keys:
        low, high = min(low, key), max(high, key)
    first, middle, last = keys[0], keys[len(keys) // 2], keys[-1]
    typical = max(min(first, middle), min(max(first, middle), last))
    return low, min(high, low + 16 * (typical - low))


@njit(cache=True, nogil=True)
def _fill_buckets(keys: Floats, low: float, density: float, count: int, out: UInts32) -> None:
    for index in range(len(keys)):
        out[index] = _bucket(keys[index], low, density, count)


@njit(cache=True, nogil=True)
def _bucket(key: float, low: float, density: float, count: int) -> np.int32:
    return np.int32(min(max((key - low) * density + 1.0, 0.0), count - 1.0))
