"""Which training rows need an exact distance, because float32 may have put them out of order.

Rows are counted into bins of log(distance + slack). On that scale the error of a rough distance
is the same everywhere, so two rows can be out of order only if they are within a few bins.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from fairhear.arrays import Floats, Indices, Mask, UInts32

_MOST_BIN_BITS = 13
_OCTAVES = 12
# A bin is a crowd when it holds more than one row for each so many nearer ones.
_CROWD = 8


class Binning(NamedTuple):
    """An octave has 2**bin_bits bins. Rows more than `reach` bins apart are surely in order."""

    k: int
    exact_ranks: int
    bin_bits: int
    reach: int


def binning_for(k: int, exact_ranks: int, size: int, relative_error: float) -> Binning:
    bin_bits = min(max(size.bit_length() - 3, 0), _MOST_BIN_BITS)
    narrowest_bin = 2.0 ** -(bin_bits + 1)
    # Both rows of a pair may err, in opposite directions.
    reach = math.ceil(2.1 * relative_error / narrowest_bin)
    return Binning(min(k, size), min(exact_ranks, size), bin_bits, reach)


@njit(cache=True, nogil=True)
def near_ties(
    distances: Floats,
    slack: float,
    matching: UInts32,
    absent: UInts32,
    binning: Binning,
    scratch: UInts32,
) -> UInts32:
    """The rows to measure, ascending and none `absent`: a view of `scratch`.

    They are the k nearest and, among the nearest `exact_ranks` and in crowds, every match and
    non-match that may be the wrong way round. Swapping two of a kind changes no value.
    """
    bins, listed = scratch[0], scratch[1]
    first, last = _fill_bins(distances, slack, binning.bin_bits, bins)
    for row in absent:
        bins[row] = last + 1
    counts, matches = np.zeros(last + 2, np.uint32), np.zeros(last + 2, np.uint32)
    for position in range(len(bins)):
        counts[bins[position]] += 1
    for row in matching:
        matches[bins[row]] += 1

    chosen = _choose_bins(counts[: last + 1], matches[: last + 1], first, binning)
    highest = np.uint32(last)
    while highest > first and not chosen[highest]:
        highest -= np.uint32(1)
    # Nearly always only the nearest bins are chosen, and this test for those is vectorised.
    is_near = np.zeros(-(-len(bins) // 8) * 8, np.bool_)
    for position in range(len(bins)):
        is_near[position] = bins[position] <= np.uint32(highest)
    size, near = 0, np.empty(len(is_near), np.uint32)
    for row in near[: flagged(is_near, near)]:
        listed[size] = row
        size += chosen[bins[row]]
    result: UInts32 = listed[:size]
    return result


@njit(cache=True, nogil=True)
def contenders(
    distances: Floats, slack: float, error: float, players: Indices, size: int
) -> UInts32:
    """The finite rows that may be their player's nearest, given the error of rough distances."""
    bounds = np.full(size, np.inf)
    for row in range(len(players)):
        if distances[row] < bounds[np.uint64(players[row])]:
            bounds[np.uint64(players[row])] = distances[row]
    for player in range(size):
        lowest = bounds[player]
        bounds[player] = lowest + 3 * error * (lowest + slack) if lowest < np.inf else -1.0
    rows, count = np.empty(len(players), np.uint32), 0
    for row in range(len(players)):
        if distances[row] <= bounds[np.uint64(players[row])]:
            rows[count] = row
            count += 1
    return rows[:count]


@njit(cache=True, nogil=True)
def representatives(rows: UInts32, distances: Floats, players: Indices, size: int) -> UInts32:
    """Of ascending `rows`, each player's nearest; in a tie, the lower."""
    best = np.full(size, -1)
    for row in rows:
        if best[players[row]] < 0 or distances[row] < distances[best[players[row]]]:
            best[players[row]] = row
    chosen: UInts32 = rows[best[players[rows]] == rows]
    return chosen


@njit(cache=True, nogil=True)
def flagged(flags: Mask, out: UInts32) -> int:
    """List the few flags that are set, and count them. Both lengths are one multiple of 8."""
    count, words = 0, flags.view(np.uint64)
    for word in range(len(words)):
        if words[word]:
            for place in range(8 * word, 8 * word + 8):
                out[count] = place
                count += flags[place]
    return count


@njit(cache=True, nogil=True)
def _choose_bins(counts: UInts32, matches: UInts32, first: int, binning: Binning) -> Mask:
    chosen = np.zeros(len(counts) + 1, np.bool_)
    reach, nearer, examined = binning.reach, 0, first
    for index in range(first, len(counts)):
        count = counts[index]
        if (count > 0) & ((nearer < binning.exact_ranks) | (count * _CROWD > nearer)):
            # The rows that belong here lie within one reach, and their rivals within another.
            stop = min(index + 2 * reach + 1, len(counts))
            for near in range(max(index - 2 * reach, examined), stop):
                rows = matched = 0
                for rival in range(max(near - reach, 0), min(near + reach + 1, len(counts))):
                    rows += counts[rival]
                    matched += matches[rival]
                chosen[near] = 0 < matched < rows
            examined = stop
            if nearer < binning.k:
                chosen[index : min(index + reach + 1, len(counts))] = True
        nearer += count
    return chosen


@njit(cache=True, nogil=True)
def _fill_bins(distances: Floats, slack: float, bits: int, bins: UInts32) -> tuple[int, int]:
    origin, highest = _logarithm(slack, bits), _OCTAVES << bits
    first, last = highest, 0
    for row in range(len(bins)):
        index = min(_logarithm(distances[row] + slack, bits) - origin, highest)
        bins[row] = index
        first, last = min(first, index), max(last, index)
    return first, last


@njit(cache=True, nogil=True)
def _logarithm(value: float, bits: int) -> int:
    # The exponent and leading mantissa bits of a positive float.
    return int(np.float64(value).view(np.int64) >> (52 - bits))
