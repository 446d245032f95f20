"""Taking rows in order of priority, while every protected cohort keeps its share of the hours."""

import numpy as np
import polars as pl
from numba import njit

from fairhear.arrays import Floats, Indices, Mask
from fairhear.cohorts.rules import Rule
from fairhear.commands.select.result import Share
from fairhear.errors import InputError

# Of a cohort that is behind, so many rows are weighed for what they do for the other cohorts.
_CANDIDATES = 64
_SMALL_SHARE = 0.5


def choose(
    order: Indices,
    seconds: Floats,
    cohorts: dict[Rule, pl.Series],
    target: Mask,
    budget: float,
    protect: bool,
) -> tuple[Mask, tuple[Share, ...]]:
    """`target` marks the cohort that the values were for.

    It may grow at the cost of all others, so they are protected in it and among everyone else.
    """
    members = np.array([rows.to_numpy() for rows in cohorts.values()], bool).reshape(-1, len(order))
    before = members @ seconds / seconds.sum()
    small = (before > 0) & (before < _SMALL_SHARE) & protect
    kept, ours, others = np.zeros(len(order), bool), order[target[order]], order[~target[order]]
    left = budget
    if seconds[ours].sum():
        mixed = order[within_quotas(seconds[order], target[None, order], budget)]
        allowed = float(seconds[mixed] @ target[mixed])
        kept[ours] = within_quotas(seconds[ours], members[small][:, ours], allowed)
        # In a cohort of a few rows, the quotas can leave much of its part unused.
        if seconds @ kept < seconds[mixed].sum() * (seconds @ target) / seconds.sum():
            kept[ours] = np.isin(ours, mixed)
        left = seconds[mixed].sum() - seconds @ kept
    kept[others] = within_quotas(seconds[others], members[small][:, others], left)
    if not seconds[kept].sum():
        raise InputError(f"No utterance fits in {budget:.3g} seconds. Keep more.")
    after = members @ (seconds * kept) / seconds[kept].sum()
    rows = zip(cohorts, before.tolist(), after.tolist(), small.tolist(), strict=True)
    return kept, tuple(Share(rule.name, *figures) for rule, *figures in rows)


def within_quotas(seconds: Floats, members: Mask, budget: float) -> Mask:
    """Which rows to keep. They come best first, and `members` is cohorts by rows.

    One cohort's share never falls. Cohorts that compete each come within a few rows of theirs.
    """
    shares = members @ seconds / (seconds.sum() or 1)
    queues = np.ascontiguousarray(np.vstack([members, np.ones(len(seconds), bool)]))
    slack = float(np.median(seconds)) if len(seconds) else 0.0
    kept: Mask = _take(seconds, queues, np.r_[shares, 0], budget * (1 + 1e-9), slack)
    return kept


@njit(cache=True, nogil=True)
def _take(seconds: Floats, queues: Mask, shares: Floats, budget: float, slack: float) -> Mask:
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
def _most_useful(queues: Mask, queue: int, head: int, done: Mask, owed: Floats) -> int:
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
