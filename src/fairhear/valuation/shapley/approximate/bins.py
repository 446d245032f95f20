"""The fast mode's inner loops: a table of value by distance for each validation row, and its use.

A pair's key is its rough squared distance read as an integer, which grows like the logarithm,
with the last bit set if the labels match. A player's key is the least of its rows'. Keys up to a
validation row's `outer` make its head, and the rest fall into bins of equal width.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from fairhear.arrays import AnyArray, Floats, Floats32, Indices, Ints32, Ints64, UInts32
from fairhear.valuation.shapley.distances import squared_distance
from fairhear.valuation.shapley.near_ties import flagged

BINS = 128
# Bin b has the table entries 2 b and, for a match, 2 b + 1. Bin 0 is the head, and stays empty.
ENTRIES = 2 * BINS
_ABSENT = 2**31 - 1
_OCTAVE = 2**23


class Metadata(NamedTuple):
    norms: Floats32
    labels: Ints32
    groups: Ints32


class Histograms(NamedTuple):
    """A row for each validation row.

    Keys from `inner` to `outer` may be ties. A crowd of those would swell the head without limit,
    so they join it only up to player `last`. `census` counts the sample in each entry.
    """

    inner: Ints32
    outer: Ints32
    last: Ints64
    density: Floats32
    census: Ints32


def empty_histograms(size: int) -> Histograms:
    inner, outer = np.zeros((2, size), np.int32)
    last, census = np.full(size, np.iinfo(np.int64).max), np.zeros((size, ENTRIES), np.int32)
    return Histograms(inner, outer, last, np.zeros(size, np.float32), census)


@njit(cache=True, nogil=True)
def fill_histograms(
    products: Floats32,
    sample: Metadata,
    starts: Indices,
    numbers: Indices,
    queries: Metadata,
    slack: Floats,
    error: float,
    count: int,
    histograms: Histograms,
) -> None:
    """Fill `histograms`, with a head that reaches the `count` nearest of the sampled players."""
    row_keys, spare = np.empty(products.shape[1], np.int32), np.empty(len(numbers), np.int32)
    entries = np.empty(len(numbers), np.uint32)
    for query in range(len(products)):
        keys = _keys(products[query], sample, starts, queries, query, row_keys, spare)
        cut = _smallest(keys, count)
        inner = outer = np.int32(_ABSENT - 1)
        if cut != _ABSENT:
            margin = error * (_distance(cut) + slack[query])
            inner = np.int32(_key(_distance(cut) - margin) - 1)
            outer = _key(_distance(cut) + margin)
        density = np.float32((BINS - 1) / max(_far(keys) - int(outer), BINS))
        histograms.inner[query], histograms.outer[query] = inner, outer
        histograms.density[query] = density

        census, heads = histograms.census[query], 0
        _fill_entries(keys, outer, density, entries)
        for index in range(len(keys)):
            entry = entries[index]
            if entry < 2:
                if keys[index] == _ABSENT:
                    continue
                if keys[index] >= inner and heads >= 2 * count:
                    entry = 2 + (keys[index] & 1)
                else:
                    entry, heads = keys[index] & 1, heads + 1
                    if heads == 2 * count:
                        histograms.last[query] = numbers[index]
            census[np.uint64(entry)] += 1


@njit(cache=True, nogil=True)
def tail_values(census: Ints32, size: int, out: Floats32) -> float:
    """Fill a table with the recursion's mean over each bin's ranks, among `size` players.

    Returns the tail's match rate, weighted as the head feels it: over the head's size, that is
    what the tail takes from each of its values.
    """
    scale, stop, loss = size / census.sum(), float(size), 0.0
    for index in range(BINS - 1, 0, -1):
        count = (census[2 * index] + census[2 * index + 1]) * scale
        start, weight, rate = stop - count, 1 / stop, 0.0
        if count > 0:
            weight = np.log1p(count / (start + 0.5)) / count
            rate = census[2 * index + 1] * scale / count
        out[2 * index] = -(loss + rate * (weight - 1 / stop))
        out[2 * index + 1] = out[2 * index] + weight
        loss, stop = loss + rate * (1 / start - 1 / stop), start
    return loss * stop


@njit(cache=True, nogil=True)
def value_tile(
    products: Floats32,
    tile: Metadata,
    starts: Indices,
    first_player: int,
    queries: Metadata,
    histograms: Histograms,
    values: Floats32,
    parts: Ints32,
    sums: Floats32,
    doubt: tuple[float, Floats],
    vectors: tuple[AnyArray, AnyArray, float],
) -> tuple[Ints32, UInts32, Floats]:
    """Add a tile's tail values to `sums`, and list its heads: query, row and exact distance.

    A player's rows are measured if within `doubt` of its least: a share, and a margin per query.
    """
    train, valid, scale = vectors
    row_keys, spare = np.empty(products.shape[1], np.int32), np.empty(len(starts) - 1, np.int32)
    entries, (vector, squares) = np.empty(len(spare), np.uint32), np.empty((2, train.shape[1]))
    flags = np.zeros(-(-len(spare) // 8) * 8, np.bool_)
    listed = np.empty(len(flags), np.uint32)
    asked, found, distances = [], [], []
    for query in range(len(products)):
        keys = _keys(products[query], tile, starts, queries, query, row_keys, spare)
        outer, table, totals = histograms.outer[query], values[query], sums[parts[query]]
        least = _fill_entries(keys, outer, histograms.density[query], entries)
        for player in range(len(entries)):
            totals[player] += table[entries[player]]
        if least > outer:
            continue
        for column in range(len(vector)):
            vector[column] = valid[query, column] * scale
        for player in range(len(keys)):
            flags[player] = keys[player] <= outer
        for index in range(flagged(flags, listed)):
            player = np.intp(listed[index]).item()
            key = keys[player]
            if key >= histograms.inner[query] and first_player + player > histograms.last[query]:
                totals[player] += table[2 + (key & 1)]
                continue
            bound = _key(_distance(key) * (1 + doubt[0]) + doubt[1][query])
            best, shortest = 0, np.inf
            for row in range(starts[player], starts[player + 1]):
                if row_keys[row] <= bound:
                    distance = squared_distance(train[row], scale, vector, squares)
                    if distance < shortest:
                        best, shortest = row, distance
            asked.append(np.int32(query))
            found.append(np.uint32(best))
            distances.append(shortest)
    return np.array(asked), np.array(found), np.array(distances)


@njit(cache=True, nogil=True)
def _keys(
    products: Floats32,
    train: Metadata,
    starts: Indices,
    queries: Metadata,
    query: int,
    row_keys: Ints32,
    player_keys: Ints32,
) -> Ints32:
    norms, labels, groups = train
    norm, label, group = queries.norms[query], queries.labels[query], queries.groups[query]
    for row in range(len(row_keys)):
        distance = max(norms[row] + norm - np.float32(2) * products[row], np.float32(0))
        key = np.int32((np.float32(distance).view(np.int32) & -2) | (labels[row] == label))
        row_keys[row] = np.int32(_ABSENT) if groups[row] == group else key
    if len(player_keys) == len(row_keys):
        return row_keys
    for player in range(len(player_keys)):
        least = np.int32(_ABSENT)
        for row in range(starts[player], starts[player + 1]):
            least = min(least, row_keys[np.uint64(row)])
        player_keys[player] = least
    return player_keys


@njit(cache=True, nogil=True)
def _fill_entries(keys: Ints32, outer: np.int32, density: np.float32, entries: UInts32) -> np.int32:
    """Entry 0 for the head and the absent. Returns the least key."""
    least = np.int32(_ABSENT)
    for index in range(len(keys)):
        key = keys[index]
        place = min(np.float32(np.int32(key - outer)) * density, np.float32(BINS - 2))
        entry = np.uint32(2 * np.int32(place) + 2 + (key & 1))
        entries[index] = entry if (key > outer) & (key != _ABSENT) else np.uint32(0)
        least = min(least, key)
    return least


@njit(cache=True, nogil=True)
def _smallest(keys: Ints32, count: int) -> np.int32:
    """The key of rank `count`, or that of the absent if there are fewer."""
    if count > len(keys):
        return np.int32(_ABSENT)
    kept, size, limit = np.full(2 * count, _ABSENT, np.int32), 0, np.int32(_ABSENT)
    for key in keys:
        if key < limit:
            kept[size], size = key, size + 1
            if size == len(kept):
                kept.sort()
                size, limit = count, kept[count - 1]
                kept[count:] = _ABSENT
    kept.sort()
    return np.int32(kept[count - 1])


@njit(cache=True, nogil=True)
def _far(keys: Ints32) -> int:
    """Where the last bin starts. An outlier must not stretch the bins."""
    total = count = highest = 0
    for index in range(0, len(keys), 1 + len(keys) // 4096):
        if keys[index] != _ABSENT:
            total, count, highest = total + keys[index], count + 1, max(highest, keys[index])
    return min(highest, total // max(count, 1) + 4 * _OCTAVE)


@njit(cache=True, nogil=True)
def _key(distance: float) -> np.int32:
    """The higher of a distance's two keys."""
    return np.int32(np.float32(max(distance, 0.0)).view(np.int32) | 1)


@njit(cache=True, nogil=True)
def _distance(key: np.int32) -> float:
    return float(np.int32(key).view(np.float32))
