"""The K-nearest-neighbour proxy: its votes, its accuracy as data is added, and its best K."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.valuation.frames import Points
from fairhear.valuation.neighbours import nearest

USUAL_K = 8
_TRIED_K = (1, 2, 4, 8, 16, 32, 64)


def neighbour_labels(
    train: Points, probes: Points, count: int, device: str = "cpu"
) -> tuple[NDArray[np.int32], NDArray[np.float64]]:
    """Those of the nearest frames from other speakers, or -1, and their distances."""
    rows, distances = nearest_of_others(train, probes, count, device)
    return np.where(rows < 0, -1, train.labels[rows]), distances


def nearest_of_others(
    train: Points, probes: Points, count: int, device: str = "cpu"
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    return nearest(
        train.states,
        probes.states,
        count,
        train_groups=train.speakers,
        query_groups=probes.speakers,
        device=device,
    )


def majority(labels: NDArray[np.int32]) -> NDArray[np.int32]:
    """Of each row, nearest first. A tie goes to the label with the nearest member."""
    votes = np.stack([(labels == column[:, None]).sum(axis=1) for column in labels.T], axis=1)
    winners: NDArray[np.int32] = labels[np.arange(len(labels)), (votes * (labels >= 0)).argmax(1)]
    return winners


def growing_accuracy(
    train: Points, additions: Sequence[NDArray[np.intp]], probes: Points, k: int
) -> list[float]:
    """After each addition of training frames to those before it."""
    labels, distances = np.full((len(probes), 1), -1, np.int32), np.full((len(probes), 1), np.inf)
    accuracies = []
    for rows in additions:
        if len(rows):
            found = neighbour_labels(train[rows], probes, k)
            labels, distances = np.hstack([labels, found[0]]), np.hstack([distances, found[1]])
            best = np.argsort(distances, axis=1, kind="stable")[:, :k]
            labels, distances = (np.take_along_axis(each, best, 1) for each in (labels, distances))
        accuracies.append(float(np.mean(majority(labels) == probes.labels)))
    return accuracies


def tune_k(train: Points, probes: Points) -> tuple[int, pl.DataFrame]:
    """The K nearest to the usual one that is within a standard error of the best, and all tried.

    The error is over speakers. Differences within it are noise, and would make K jump about.
    """
    labels, _ = neighbour_labels(train, probes, _TRIED_K[-1])
    right = np.stack([majority(labels[:, :k]) == probes.labels for k in _TRIED_K]).astype(float)
    accuracy = right.mean(axis=1)
    behind = accuracy.max() - accuracy
    residuals = right[accuracy.argmax()] - right - behind[:, None]
    by_speaker = np.stack([np.bincount(probes.speakers, each) for each in residuals])
    errors = np.sqrt((by_speaker**2).sum(axis=1)) / len(probes)
    close = np.array(_TRIED_K)[behind <= errors]
    chosen = int(close[np.abs(np.log2(close / USUAL_K)).argmin()])
    return chosen, pl.DataFrame({"k": _TRIED_K, "accuracy": accuracy})
