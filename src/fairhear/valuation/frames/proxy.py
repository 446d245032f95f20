"""The K-nearest-neighbour proxy: its votes, its accuracy on subsets, and its best K."""

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.shapley.neighbours import nearest

USUAL_K = 8
_TRIED_K = (1, 2, 4, 8, 16, 32, 64)
_PROBES_AT_ONCE = 500


def neighbour_labels(train: Points, probes: Points, count: int) -> NDArray[np.int32]:
    """Those of the nearest frames from other speakers, or -1 where there are too few."""
    rows = nearest_of_others(train, probes, count)
    return np.where(rows < 0, -1, train.labels[rows])


def nearest_of_others(
    train: Points, probes: Points, count: int, device: str = "cpu"
) -> NDArray[np.intp]:
    return nearest(
        train.states,
        probes.states,
        count,
        train_groups=train.speakers,
        query_groups=probes.speakers,
        device=device,
    )[0]


@njit(cache=True, nogil=True)
def majority(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Of each row, nearest first. A tie goes to the label with the nearest member."""
    winners, votes = np.full(len(labels), -1, np.int32), np.zeros(labels.max() + 2, np.int32)
    for place, row in enumerate(labels):
        for label in row:
            votes[label] += label >= 0
        most = 0
        for label in row:
            if votes[label] > most:
                winners[place], most = label, votes[label]
            votes[label] = 0
    return winners


def subset_accuracies(
    train: Points, subsets: NDArray[np.bool_], probes: Points, k: int
) -> NDArray[np.float64]:
    """For many subsets of a small set, by sorting all of it once for each probe."""
    norms, right = np.einsum("ij,ij->i", train.states, train.states), np.zeros(len(subsets))
    for start in range(0, len(probes), _PROBES_AT_ONCE):
        block = slice(start, start + _PROBES_AT_ONCE)
        ranked = np.argsort(norms - 2 * probes.states[block] @ train.states.T, axis=1)
        for place, kept in enumerate(subsets):
            guesses = majority(first_kept(ranked, np.where(kept, train.labels, -1), k))
            right[place] += np.sum(guesses == probes.labels[block])
    return right / len(probes)


@njit(cache=True, nogil=True)
def first_kept(ranked: NDArray[np.intp], labels: NDArray[np.int32], k: int) -> NDArray[np.int32]:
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


def tune_k(train: Points, probes: Points) -> tuple[int, pl.DataFrame]:
    """The K nearest to the usual one that is within a standard error of the best, and all tried.

    The error is over speakers. Differences within it are noise, and would make K jump about.
    """
    labels = neighbour_labels(train, probes, _TRIED_K[-1])
    right = np.stack([majority(labels[:, :k].copy()) == probes.labels for k in _TRIED_K]).astype(
        float
    )
    accuracy = right.mean(axis=1)
    behind = accuracy.max() - accuracy
    residuals = right[accuracy.argmax()] - right - behind[:, None]
    by_speaker = np.stack([np.bincount(probes.speakers, each) for each in residuals])
    errors = np.sqrt((by_speaker**2).sum(axis=1)) / len(probes)
    close = np.array(_TRIED_K)[behind <= errors]
    chosen = int(close[np.abs(np.log2(close / USUAL_K)).argmin()])
    return chosen, pl.DataFrame({"k": _TRIED_K, "accuracy": accuracy})
