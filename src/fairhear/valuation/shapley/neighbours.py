"""The nearest training rows of each query: exact, and at about the cost of a float32 product."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from fairhear.arrays import AnyArray, Floats, Floats32, Indices, Ints32
from fairhear.options import whole_number
from fairhear.runtime.workers import available_cores, share, single_threaded
from fairhear.valuation.shapley.arrays import as_vectors, group_numbers
from fairhear.valuation.shapley.devices import torch_device
from fairhear.valuation.shapley.distances import Scaling, Space, readable, squared_distance
from fairhear.valuation.shapley.memory_maps import release, stretches
from fairhear.valuation.shapley.near_ties import flagged

_QUERY_ROWS = 384
_TILE_ROWS = 2048


class _Rows(NamedTuple):
    vectors: AnyArray
    norms: AnyArray
    groups: Ints32


def nearest(
    train_x: ArrayLike,
    query_x: ArrayLike,
    count: int,
    *,
    train_groups: ArrayLike | None = None,
    query_groups: ArrayLike | None = None,
    device: str = "cpu",
) -> tuple[Indices, Floats]:
    """Each query's `count` nearest training rows, nearest first, and their squared distances.

    Distances are float64, and ties go to the lower row. Groups are whole numbers, and no neighbour
    comes from the query's own. Where there are too few rows, the rest are -1 at infinity.
    Memory maps are read a stretch at a time.
    """
    count = whole_number("count", count, 1)
    train, queries = as_vectors(train_x, "train_x"), as_vectors(query_x, "query_x")
    groups = group_numbers(train_groups, query_groups, (len(train), len(queries)), "query_groups")
    if (chosen := torch_device(device, train, len(queries))) is None:
        scaling = Scaling(train, queries, "query_x")
        rows, distances = _search(train, queries, count, groups, scaling)
    else:
        from fairhear.valuation.shapley.gpu import DeviceKernel

        space = Space(train, queries)
        scaling = space.scaling
        rows, distances = DeviceKernel(space, groups, chosen).nearest(count)
    distances /= scaling.exact
    distances /= scaling.exact
    return rows, distances


def _search(
    train: AnyArray, queries: AnyArray, count: int, groups: tuple[Ints32, Ints32], scaling: Scaling
) -> tuple[Indices, Floats]:
    """Each query's row of the result is a heap, with the farthest on top, until it is sorted."""
    rows = np.full((len(queries), count), -1, np.intp)
    distances = np.full(rows.shape, np.inf)
    threads = available_cores()
    blocks = -(-len(queries) // (_QUERY_ROWS * threads)) * threads
    step = -(-len(queries) // blocks)
    # Norms and scores are rounded to float32 too, which at most doubles the error.
    scales = scaling.exact, scaling.to_exact_units, 2 * scaling.relative_error

    def scan(first: int, centred: Floats32, known: _Rows, starts: Iterator[int]) -> None:
        buffer = np.empty(step * _TILE_ROWS, np.float32)
        for start in starts:
            block = slice(start, start + step)
            left, norms = scaling.centred(queries[block])
            asked = _Rows(queries[block].astype(np.float64, "C"), norms, groups[1][block])
            asked.vectors[:] *= scaling.exact
            release(queries[block])
            slack, heaps, keys = scaling.slack(norms), rows[block], distances[block]
            for offset in range(0, len(centred), _TILE_ROWS):
                tile = slice(offset, offset + _TILE_ROWS)
                products = buffer[: len(left) * len(centred[tile])].reshape(len(left), -1)
                np.matmul(left, centred[tile].T, out=products)
                offered = _Rows(*(column[tile] for column in known))
                _offer(products, first + offset, offered, asked, slack, scales, heaps, keys)
            if first + len(centred) == len(train):
                order = np.lexsort((heaps, keys))
                heaps[:] = np.take_along_axis(heaps, order, 1)
                keys.sort()

    with single_threaded():
        for first, stretch in stretches(train):
            vectors = readable(stretch)
            centred, norms = scaling.centred(vectors)
            known = _Rows(vectors, norms.astype(np.float32), groups[0][first:][: len(stretch)])
            share(partial(scan, first, centred, known), range(0, len(queries), step), threads)
    return rows, distances


@njit(cache=True, nogil=True)
def _offer(
    products: Floats32,
    first: int,
    train: _Rows,
    queries: _Rows,
    slack: Floats,
    scales: tuple[float, float, float],
    rows: Indices,
    distances: Floats,
) -> None:
    """Measure the rows that, for all the product can tell, may beat a query's farthest."""
    scale, units, error = scales
    vectors, norms, groups = train
    squares, two = np.empty(vectors.shape[1]), np.float32(2)
    flags, listed = np.zeros(_TILE_ROWS, np.bool_), np.empty(_TILE_ROWS, np.uint32)
    for query in range(len(products)):
        line, heap, keys = products[query], rows[query], distances[query]
        vector, group = queries.vectors[query], queries.groups[query]
        margin = error * slack[query] - queries.norms[query]
        limit = np.float32(keys[0] / units * (1 + error) + margin)
        for index in range(len(line)):
            flags[index] = (norms[index] - two * line[index] <= limit) & (groups[index] != group)
        for index in range(flagged(flags, listed)):
            row = listed[index]
            if norms[row] - two * line[row] <= limit:
                distance = squared_distance(vectors[row], scale, vector, squares)
                if distance < keys[0]:
                    _sink(heap, keys, first + row, distance)
                    limit = np.float32(keys[0] / units * (1 + error) + margin)


@njit(cache=True, nogil=True)
def _sink(rows: Indices, keys: Floats, row: int, key: float) -> None:
    """Replace the top of a heap."""
    place, child, size = 0, 1, len(rows)
    while child < size:
        other = min(child + 1, size - 1)
        child += (keys[other] > keys[child]) | (
            (keys[other] == keys[child]) & (rows[other] > rows[child])
        )
        if keys[child] < key or (keys[child] == key and rows[child] <= row):
            break
        rows[place], keys[place] = rows[child], keys[child]
        place, child = child, 2 * child + 1
    rows[place], keys[place] = row, key
