"""Taking rows in order of priority, while every protected cohort keeps its share of the hours."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

# Of a cohort that is behind, so many rows are weighed for what they do for the other cohorts.
_CANDIDATES = 64


def within_quotas(
    seconds: NDArray[np.float64], members: NDArray[np.bool_], budget: float
) -> NDArray[np.bool_]:
    """Which rows to keep. They come best first, and `members` is cohorts by rows.

    One cohort's share never falls. Cohorts that compete each come within a few rows of theirs.
    """
    shares = members @ seconds / (seconds.sum() or 1)
    queues = np.ascontiguousarray(np.vstack([members, np.ones(len(seconds), bool)]))
    slack = float(np.median(seconds)) if len(seconds) else 0.0
    kept: NDArray[np.bool_] = _take(seconds, queues, np.r_[shares, 0], budget * (1 + 1e-9), slack)
    return kept


@njit(cache=True, nogil=True)
def _take(
    seconds: NDArray[np.float64],
    queues: NDArray[np.bool_],
    shares: NDArray[np.float64],
    budget: float,
    slack: float,
) -> NDArray[np.bool_]:
    """The last queue is everyone. A row that does not fit is passed over, until `slack` is left."""
    size, everyone = len(seconds), len(queues) - 1
    kept, heads = np.zeros(size, np.bool_), np.zeros(len(queues), np.int64)
    held, done = np.zeros(len(queues)), kept.copy()
    while True:
        for queue in range(len(queues)):
            while heads[queue] < size and (done[heads[queue]] or not queues[queue, heads[queue]]):
                heads[queue] += 1
        row = heads[everyone]
        if row == size:
            return kept
        owed = shares * (held[everyone] + seconds[row]) - held
        behind = np.where((heads < size) & (owed > queues[:, row] * seconds[row]), owed, 0)
        if behind.max() > 1e-9:
            queue = int(behind.argmax())
            row = _most_useful(queues, queue, heads[queue], done, np.maximum(owed, 0))
        done[row] = True
        if held[everyone] + seconds[row] <= budget:
            kept[row] = True
            held += queues[:, row] * seconds[row]
        elif budget - held[everyone] < slack:
            return kept


@njit(cache=True, nogil=True)
def _most_useful(
    queues: NDArray[np.bool_],
    queue: int,
    head: int,
    done: NDArray[np.bool_],
    owed: NDArray[np.float64],
) -> int:
    """The queue's first row among those that serve the most of what is owed."""
    best, most, seen = head, -1.0, 0
    for row in range(head, len(done)):
        if queues[queue, row] and not done[row]:
            served = 0.0
            for other in range(len(owed)):
                served += owed[other] * queues[other, row]
            if served > most:
                best, most = row, served
            seen += 1
            if seen == _CANDIDATES:
                break
    return best
