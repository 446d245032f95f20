"""Levenshtein counts: the fewest errors and, among such alignments, the most correct words.

One integer holds both, as `errors * ERROR + substitutions`, so no path is stored.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fairhear.scoring.tokens import Indices, Keys, Tokens

ERROR = 1 << 40
UNREACHABLE = 1 << 62
# Up to here, filling the whole table is quicker than finding the part of it that matters.
_SMALL_TABLE = 1024
_SNAPSHOTS = 256


@njit(cache=True, nogil=True)
def count_edits(references: Tokens, hypotheses: Tokens) -> Indices:
    """Rows of substitutions, deletions and insertions, with a column per utterance."""
    utterances = references.starts.size - 1
    counts = np.empty((3, utterances), np.int64)
    scratch = np.empty(_SMALL_TABLE + 1, np.int64)
    left, right = references.keys, hypotheses.keys
    for row in range(utterances):
        i, i_end = references.starts[row], references.starts[row + 1]
        j, j_end = hypotheses.starts[row], hypotheses.starts[row + 1]
        while i < i_end and j < j_end and left[i] == right[j]:
            i, j = i + 1, j + 1
        while i < i_end and j < j_end and left[i_end - 1] == right[j_end - 1]:
            i_end, j_end = i_end - 1, j_end - 1
        n, m = i_end - i, j_end - j
        if n * m == 0:
            cost = (n + m) * ERROR
        elif n * m <= _SMALL_TABLE:
            cost = _fill_table(left[i:i_end], right[j:j_end], scratch)
        else:
            cost = follow_corridor(left[i:i_end], right[j:j_end])[0]
        errors, substitutions = divmod(cost, ERROR)
        deletions = (errors - substitutions + n - m) // 2
        counts[0, row] = substitutions
        counts[1, row] = deletions
        counts[2, row] = errors - substitutions - deletions
    return counts


@njit(cache=True, nogil=True)
def _fill_table(reference: Keys, hypothesis: Keys, costs: Indices) -> int:
    for j in range(hypothesis.size + 1):
        costs[j] = j * ERROR
    for word in reference:
        _next_row(word, hypothesis, costs, 0, hypothesis.size)
    return int(costs[hypothesis.size])


@njit(cache=True, nogil=True, inline="always")
def _next_row(word: np.uint64, hypothesis: Keys, costs: Indices, low: int, high: int) -> None:
    """Advance columns `low` to `high` of the table by one reference word, in place."""
    diagonal = costs[low]
    cost = diagonal + ERROR
    costs[low] = cost
    # Unsigned, so that Numba adds no test for negative indices.
    for j in range(np.uint64(low), np.uint64(high)):
        above = costs[j + np.uint64(1)]
        paired = diagonal + (0 if word == hypothesis[j] else ERROR + 1)
        cost = min(min(paired, above + ERROR), cost + ERROR)
        costs[j + np.uint64(1)] = cost
        diagonal = above


@njit(cache=True, nogil=True)
def follow_corridor(reference: Keys, hypothesis: Keys) -> tuple[int, Indices]:
    """The best cost, and for each row of the table the first and last column worth a visit.

    A cell is dropped when its errors so far and its distance from the end exceed the distance of
    the whole, so every best path stays inside the corridor.
    """
    n, m = reference.size, hypothesis.size
    stride = max(n, m) // _SNAPSHOTS + 2
    distance, fronts = _fronts_from_end(reference, hypothesis, stride)
    costs = np.empty(m + 1, np.int64)
    corridor = np.empty((n + 1, 2), np.int64)

    def can_finish(i: int, j: int) -> bool:
        spare = distance - costs[j] // ERROR
        diagonal = (m - j) - (n - i)
        if abs(diagonal) > spare:
            return False
        return bool(fronts[(spare + stride - 1) // stride, diagonal + n + 1] >= n - i)

    costs[0] = low = high = 0
    for i in range(n + 1):
        if i:
            if high < m:
                high += 1
                costs[high] = UNREACHABLE
            _next_row(reference[i - 1], hypothesis, costs, low, high)
        while high < m and can_finish(i, high):
            high += 1
            costs[high] = costs[high - 1] + ERROR
        while not can_finish(i, low):
            low += 1
        while not can_finish(i, high):
            high -= 1
        corridor[i, 0], corridor[i, 1] = low, high
    return int(costs[m]), corridor


@njit(cache=True, nogil=True)
def _fronts_from_end(
    reference: Keys, hypothesis: Keys, stride: int
) -> tuple[int, NDArray[np.int32]]:
    """Ukkonen's method, run backwards, in time that grows with the square of the distance.

    Returns the distance, and for every `stride`-th number of edits the most reference words that
    they can consume on each diagonal. Diagonal `k` is stored at `k + n + 1`.
    """
    n, m = reference.size, hypothesis.size
    most = max(n, m)
    fronts = np.empty((most // stride + 2, n + m + 3), np.int32)
    front = np.full(n + m + 3, -2, np.int32)
    front[n + 1] = -1
    for edits in range(most + 1):
        # Diagonals too far from the last one to reach it within `most` edits are skipped.
        low = max(-edits, -n, m - n - (most - edits))
        high = min(edits, m, m - n + (most - edits))
        before = front[low + n]
        for k in range(low, high + 1):
            at = np.uint64(k + n + 1)
            same, limit = front[at], min(n, m - k)
            used = min(max(same + 1, before, front[at + np.uint64(1)] + 1), limit)
            while (
                used < limit
                and reference[np.uint64(n - 1 - used)] == hypothesis[np.uint64(m - 1 - used - k)]
            ):
                used += 1
            front[at], before = used, same
        done = front[m + 1] == n
        if done or edits % stride == 0:
            snapshot = fronts[(edits + stride - 1) // stride]
            for stored in range(max(n + 1 - edits, 0), min(n + 2 + edits, front.size)):
                snapshot[stored] = front[stored]
        if done:
            break
    return edits, fronts
