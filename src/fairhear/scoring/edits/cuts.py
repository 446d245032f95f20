"""Where to cut a recording's words so that its turns have, together, the fewest errors."""

import numpy as np
from numba import njit

from fairhear.arrays import Floats, Indices, Ints32
from fairhear.scoring.edits.distance import ERROR, UNREACHABLE, follow_corridor
from fairhear.scoring.edits.tokens import SPACE, Keys, Texts

# Among cuts with equally few errors, the times decide, then the correct words, then the tolls.
_DEAREST_TOLL = 100
_INSIDE_A_WORD = 1 << 24
_SENTENCE_BREAK = 0.5
_SUBSTITUTION = ERROR + 128
_OFF_TIME, _FURTHEST = 1024, 1024
_MAX_CELLS = 250_000_000  # four bytes each


@njit(cache=True, nogil=True)
def best_cuts(
    reference: Keys, turns: Indices, hypothesis: Keys, tolls: Indices, expected: Indices
) -> Indices:
    """For each turn, the word of the hypothesis at which it begins. Empty if that is too much work.

    `turns` has the word of the reference at which each begins, and `expected` the word of the
    hypothesis by the times, or -1. `tolls[j]` is the cost of cutting before word `j`.
    """
    n, m = reference.size, hypothesis.size
    cuts = np.zeros(turns.size, np.int64)
    if turns.size == 1 or m == 0:
        return cuts
    corridor = follow_corridor(reference, hypothesis)[1]
    lows, highs = corridor[:, 0], corridor[:, 1]
    # For each cut and each place for it, the best place for the cut before.
    offsets = np.cumsum(highs[turns] - lows[turns] + 1)
    if offsets[-1] > _MAX_CELLS:
        return cuts[:0]
    earlier = np.empty(offsets[-1], np.int32)
    costs, began = np.full(m + 1, UNREACHABLE, np.int64), np.zeros(m + 1, np.int32)
    costs[: highs[0] + 1] = np.arange(highs[0] + 1) * ERROR
    turn, i = 1, 0
    while True:
        low, high = lows[i], highs[i]
        while turn < turns.size and turns[turn] == i:
            for j in range(low, high + 1):
                earlier[offsets[turn - 1] + j - low], began[j] = began[j], j
                costs[j] += tolls[j]
                if expected[turn] >= 0:
                    costs[j] += _OFF_TIME * min(abs(j - expected[turn]), _FURTHEST)
                if j > low and costs[j - 1] + ERROR < costs[j]:
                    costs[j], began[j] = costs[j - 1] + ERROR, began[j - 1]
            turn += 1
        if low == high:
            # Every best path goes through this cell, so nothing counts until the next cut is near.
            if turn == turns.size:
                break
            i = turns[turn] - 1
            while lows[i] < highs[i]:
                i -= 1
            costs[lows[i]], began[lows[i]] = 0, began[low]
        if i == n:
            break
        i += 1
        costs[highs[i - 1] + 1 : highs[i] + 1] = UNREACHABLE
        _next_row(reference[i - 1], hypothesis, costs, began, lows[i - 1], highs[i])
    cuts[-1] = began[high]
    for turn in range(turns.size - 1, 1, -1):
        cuts[turn - 1] = earlier[offsets[turn - 1] + cuts[turn] - lows[turns[turn]]]
    return cuts


@njit(cache=True, nogil=True, inline="always")
def _next_row(
    word: np.uint64, hypothesis: Keys, costs: Indices, began: Ints32, low: int, high: int
) -> None:
    """As in `distance`, and each cell remembers where its path's current turn began."""
    diagonal, diagonal_began = costs[low], began[low]
    cost, start = diagonal + ERROR, diagonal_began
    costs[low] = cost
    for j in range(np.uint64(low), np.uint64(high)):
        here = j + np.uint64(1)
        above, above_began = costs[here], began[here]
        paired = diagonal + (0 if word == hypothesis[j] else _SUBSTITUTION)
        cost += ERROR
        if above + ERROR <= cost:
            cost, start = above + ERROR, above_began
        if paired <= cost:
            cost, start = paired, diagonal_began
        costs[here], began[here] = cost, start
        diagonal, diagonal_began = above, above_began


@njit(cache=True, nogil=True)
def word_starts(texts: Texts) -> Indices:
    """The byte at which each word begins, and the end."""
    starts, count, after_space = np.empty(texts.starts[-1] // 2 + 2, np.int64), 0, True
    for at in range(np.uint64(texts.starts[-1])):
        starts[np.uint64(count)] = at
        count += after_space & (texts.data[at] != SPACE)
        after_space = texts.data[at] == SPACE
    starts[count] = texts.starts[-1]
    return starts[: count + 1]


@njit(cache=True, nogil=True)
def places_to_cut(
    texts: Texts, starts: Indices, first: Indices, breaks: Floats
) -> tuple[Indices, Indices]:
    """For each gap between tokens, the byte at which to cut there, and the toll.

    Each word has a byte in `starts`, a `first` token, and a break before it from 0 to 1. It may be
    no token or several, so a gap has several places, of which the cheapest counts, or none.
    """
    places = np.empty(first[-1] + 1, np.int64)
    tolls = np.full(first[-1] + 1, _INSIDE_A_WORD, np.int64)
    for word in range(starts.size):
        gap, last = first[word], texts.data[starts[word] - 2]
        ends_sentence = (last == ord(".")) | (last == ord("?")) | (last == ord("!"))
        toll = int((1 - max(breaks[word], _SENTENCE_BREAK * ends_sentence)) * _DEAREST_TOLL)
        if toll <= tolls[gap]:
            places[gap], tolls[gap] = starts[word], toll
        for inside in range(first[word - 1] + 1 if word else gap, gap):
            places[inside] = starts[word]
    return places, tolls
