"""The order in which to keep data: each next item adds most to those before it.

A query is a frame to be labelled. Its score rises with the weight of its kept neighbours that
share its label, with diminishing returns, so an item gains little where others already serve.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from fairhear.arrays import AnyArray, Floats, Floats32, Ints64
from fairhear.runtime.cache import Entry, cache_key, cached_entry
from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.frames.proxy import nearest_of_others
from fairhear.valuation.shapley.memory_maps import digest
from fairhear.version import VERSION

_NEIGHBOURS = 96
# A neighbour's weight is a quarter of the nearest one's at this rank.
_HALFWAY_RANK = 8
# The weight of a wrong vote that every query starts with.
_DOUBT = 0.1
# Shapley values add up to the whole accuracy, and late gains to about a hundredth of it.
_VALUE_WEIGHT = 0.01
# Gains can also grow, which a queue of old gains would miss.
_REFRESHES = 50


class Votes(NamedTuple):
    """For each item, from `starts`: the queries it is near, and its right and its total weight."""

    starts: Ints64
    queries: Ints64
    right: Floats32
    cast: Floats32


class Coverage:
    """No frame counts for a query from its own speaker."""

    def __init__(self, frames: Points, queries: Points, device: str = "cpu") -> None:
        def search() -> Entry:
            return {"rows": nearest_of_others(frames, queries, _NEIGHBOURS, device).astype("i4")}

        # Labels play no part, so mending a transcript repeats no search.
        contents = digest(frames.states, frames.speakers, queries.states, queries.speakers)
        key = cache_key("near", VERSION, _NEIGHBOURS, contents)
        self._rows = rows = cached_entry(key, search)["rows"]
        ranks = np.arange(_NEIGHBOURS, dtype=np.float32)
        self._cast = (rows >= 0) / (1 + ranks / _HALFWAY_RANK) ** 2
        self._right = self._cast * (frames.labels[rows] == queries.labels[:, None])

    def priorities(self, items: AnyArray, costs: Floats, values: Floats, weights: Floats) -> Floats:
        """For each item, the share of the costs that is not yet spent halfway through taking it.

        `items` numbers each frame's item, `values` are the items', and `weights` the queries'.
        """
        starts = np.arange(0, self._rows.size + 1, _NEIGHBOURS)
        # One complex matrix, so that both weights are merged by item alike.
        both = (self._right + 1j * self._cast).ravel(), items[self._rows].ravel(), starts
        merged = csr_array(both, shape=(len(weights), len(costs))).tocsc()
        merged.sum_duplicates()
        starts, queries = merged.indptr.astype(np.int64), merged.indices.astype(np.int64)
        right, cast = merged.data.real.astype(np.float32), merged.data.imag.astype(np.float32)
        votes, bonus = Votes(starts, queries, right, cast), _VALUE_WEIGHT * np.nan_to_num(values)
        order = _greedy(votes, weights / (weights.sum() or 1), bonus, costs)
        priorities = np.empty(len(costs))
        priorities[order] = 1 - (np.cumsum(costs[order]) - costs[order] / 2) / costs.sum()
        return priorities


@njit(cache=True, nogil=True)
def _greedy(votes: Votes, weights: Floats, bonus: Floats, costs: Floats) -> Ints64:
    right, cast = np.zeros(len(weights)), np.full(len(weights), _DOUBT)
    order, taken = np.empty(len(costs), np.int64), np.zeros(len(costs), np.bool_)

    def gain(item: int) -> float:
        """The fall in the weighted sum of each query's squared share of wrong votes, by cost."""
        fall = 0.0
        for entry in range(votes.starts[item], votes.starts[item + 1]):
            query = votes.queries[entry]
            before = 1 - right[query] / cast[query]
            after = 1 - (right[query] + votes.right[entry]) / (cast[query] + votes.cast[entry])
            fall += weights[query] * (before * before - after * after)
        return float((fall + bonus[item]) / costs[item])

    count = 0
    while count < len(costs):
        queue = [(-gain(item), item) for item in range(len(costs)) if not taken[item]]
        heapq.heapify(queue)
        stop = min(count + len(costs) // _REFRESHES + 1, len(costs))
        while count < stop:
            item = heapq.heappop(queue)[1]
            loss = -gain(item)
            if queue and loss > queue[0][0]:
                heapq.heappush(queue, (loss, item))
                continue
            order[count], taken[item] = item, True
            count += 1
            for entry in range(votes.starts[item], votes.starts[item + 1]):
                right[votes.queries[entry]] += votes.right[entry]
                cast[votes.queries[entry]] += votes.cast[entry]
    return order
