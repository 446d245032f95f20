"""The K-nearest-neighbour proxy: its values, its accuracy on subsets, and its best K."""

from typing import Any

import numpy as np
import polars as pl
from numba import njit

from fairhear.arrays import Floats, Indices, Ints32, Mask
from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.shapley.cached import shapley_values
from fairhear.valuation.shapley.neighbours import nearest
from fairhear.valuation.shapley.problem import Valuation
from fairhear.valuation.shapley.recursion import majority

_USUAL_K = 8
_TRIED_K = (1, 2, 4, 8, 16, 32, 64)
_QUERIES_AT_ONCE = 500


def value_points(train: Points, queries: Points, k: int, **keywords: Any) -> Valuation:
    """No frame is a neighbour of one from its own speaker. `keywords` go to `shapley_values`."""
    keywords |= {"train_groups": train.speakers, "valid_groups": queries.speakers}
    return shapley_values(train.states, train.labels, queries.states, queries.labels, k, **keywords)


def neighbour_labels(train: Points, queries: Points, count: int) -> Ints32:
    """Those of the nearest frames from other speakers, or -1 where there are too few."""
    rows = nearest_of_others(train, queries, count)
    return np.where(rows < 0, -1, train.labels[rows])


def nearest_of_others(train: Points, queries: Points, count: int, device: str = "cpu") -> Indices:
    return nearest(
        train.states,
        queries.states,
        count,
        train_groups=train.speakers,
        query_groups=queries.speakers,
        device=device,
    )[0]


def subset_accuracies(train: Points, subsets: Mask, queries: Points, k: int) -> Floats:
    """For many subsets of a small set, by sorting all of it once for each query."""
    norms, right = np.einsum("ij,ij->i", train.states, train.states), np.zeros(len(subsets))
    for start in range(0, len(queries), _QUERIES_AT_ONCE):
        block = slice(start, start + _QUERIES_AT_ONCE)
        ranked = np.argsort(norms - 2 * queries.states[block] @ train.states.T, axis=1)
        for place, kept in enumerate(subsets):
            guesses = majority(first_kept(ranked, np.where(kept, train.labels, -1), k))
            right[place] += np.sum(guesses == queries.labels[block])
    return right / len(queries)


@njit(cache=True, nogil=True)
def first_kept(ranked: Indices, labels: Ints32, k: int) -> Ints32:
    """The first `k` labels along each row of `ranked` that are not -1, or as many as there are."""
    found = np.full((len(ranked), k), -1, np.int32)
    for place in range(len(ranked)):
        count = 0
        for frame in ranked[place]:
            if labels[frame] >= 0:
                found[place, count] = labels[frame]
                count += 1
                if count == k:
                    break
    return found


def tune_k(train: Points, queries: Points) -> tuple[int, pl.DataFrame]:
    """The K nearest to the usual one that is within a standard error of the best, and all tried.

    The error is over speakers. Differences within it are noise, and would make K jump about.
    """
    labels = neighbour_labels(train, queries, _TRIED_K[-1])
    right = np.array([majority(labels[:, :k].copy()) == queries.labels for k in _TRIED_K], float)
    accuracy = right.mean(axis=1)
    behind = accuracy.max() - accuracy
    residuals = right[accuracy.argmax()] - right - behind[:, None]
    by_speaker = np.stack([np.bincount(queries.speakers, each) for each in residuals])
    errors = np.sqrt((by_speaker**2).sum(axis=1)) / len(queries)
    close = np.array(_TRIED_K)[behind <= errors]
    chosen = int(close[np.abs(np.log2(close / _USUAL_K)).argmin()])
    return chosen, pl.DataFrame({"k": _TRIED_K, "accuracy": accuracy})
