"""Levenshtein counts: the fewest errors and, among such alignments, the most correct words.

One integer holds both, as `errors * ERROR + substitutions`, so no path is stored.
"""

import numpy as np
from numba import njit

from fairhear.arrays import AnyArray, Indices
from fairhear.scoring.edits import tokens
from fairhear.scoring.edits.bit_parallel import edit_distance, room_to_save, saved_distance
from fairhear.scoring.edits.tokens import MIXER, Keys, Texts, Tokens, code_points

ERROR = 1 << 40
UNREACHABLE = 1 << 62
# Up to here, filling a band of the table is quicker than finding the cells that matter.
_SMALL_TABLE = 16_384
_SNAPSHOTS = 512


@njit(cache=True, nogil=True)
def count_edits(references: Tokens, hypotheses: Tokens) -> Indices:
    """Rows of substitutions, deletions and insertions, with a column per utterance."""
    utterances = references.starts.size - 1
    counts = np.empty((3, utterances), np.int64)
    scratch = np.empty(_SMALL_TABLE + 1, np.int64)
    for row in range(utterances):
        i, j = references.starts[row], hypotheses.starts[row]
        n, m = references.starts[row + 1] - i, hypotheses.starts[row + 1] - j
        common, n, m = _without_common_ends(references.keys, hypotheses.keys, i, j, n, m)
        # Most short rows end here, and taking a slice would cost them more than all the rest.
        if n * m == 0 or n * m == 1:
            cost = max(n, m) * ERROR + n * m
        else:
            i, j = i + common, j + common
            cost = _best_cost(references.keys[i : i + n], hypotheses.keys[j : j + m], scratch)
        errors, substitutions = divmod(cost, ERROR)
        deletions = (errors - substitutions + n - m) // 2
        counts[0, row] = substitutions
        counts[1, row] = deletions
        counts[2, row] = errors - substitutions - deletions
    return counts


@njit(cache=True, nogil=True)
def _best_cost(reference: Keys, hypothesis: Keys, scratch: Indices) -> int:
    n, m = reference.size, hypothesis.size
    if n * m > _SMALL_TABLE:
        return follow_corridor(reference, hypothesis)[0]
    # Most best paths keep near the diagonal. If not, the first try tells how far they go.
    first = 1 + min(n, m) // 10
    cost = _fill_band(reference, hypothesis, first, scratch)
    margin = (cost // ERROR - abs(n - m)) // 2
    return _fill_band(reference, hypothesis, margin, scratch) if margin > first else cost


@njit(cache=True, nogil=True)
def _fill_band(reference: Keys, hypothesis: Keys, margin: int, costs: Indices) -> int:
    """The best cost of a path that strays at most `margin` from the diagonals it must cross."""
    n, m = reference.size, hypothesis.size
    behind, ahead = max(n - m, 0) + margin, max(m - n, 0) + margin
    for j in range(m + 1):
        costs[j] = j * ERROR if j <= ahead else UNREACHABLE
    for i in range(n):
        _next_row(reference[i], hypothesis, costs, max(i - behind, 0), min(i + 1 + ahead, m))
    return int(costs[m])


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
    stride = n // _SNAPSHOTS + 8
    rows, columns, symbols = _reversed_symbols(reference, hypothesis)
    masks, steps = np.zeros(2 * symbols, np.uint64), np.empty(n, np.uint64)
    saved = room_to_save(n, m, stride)
    distance = edit_distance(rows, columns, masks, steps, saved, stride)
    costs = np.empty(m + 1, np.int64)
    corridor = np.empty((n + 1, 2), np.int64)

    def can_finish(i: int, snapshot: int, j: int) -> bool:
        spare = distance - costs[j] // ERROR
        diagonal = (m - j) - (n - i)
        if abs(diagonal) > spare:
            return False
        # The distance from the end never grows along a diagonal, so the next saved row bounds it.
        column = snapshot * stride + diagonal
        return snapshot == 0 or column <= 0 or saved_distance(saved, snapshot, column) <= spare

    costs[0] = low = high = 0
    snapshot = n // stride
    for i in range(n + 1):
        if n - i < snapshot * stride:
            snapshot -= 1
        if i:
            if high < m:
                high += 1
                costs[high] = UNREACHABLE
            _next_row(reference[i - 1], hypothesis, costs, low, high)
        # Some cell of the row can finish, so the last one left needs no test.
        if can_finish(i, snapshot, high):
            while high < m:
                costs[high + 1] = costs[high] + ERROR
                if not can_finish(i, snapshot, high + 1):
                    break
                high += 1
        else:
            high -= 1
            while high > low and not can_finish(i, snapshot, high):
                high -= 1
        while low < high and not can_finish(i, snapshot, low):
            low += 1
        corridor[i, 0], corridor[i, 1] = low, high
    return int(costs[m]), corridor


@njit(cache=True, nogil=True)
def _reversed_symbols(reference: Keys, hypothesis: Keys) -> tuple[Indices, Indices, int]:
    """Both texts backwards, each word as a number, and how many numbers there are.

    They are kept small, so that a table with an entry for each stays in the fastest cache.
    """
    bits = 1
    while 1 << bits < 2 * hypothesis.size + 2:
        bits += 1
    table, numbers = np.empty(1 << bits, np.uint64), np.zeros(1 << bits, np.int32)

    def numbered(words: Keys, add: bool) -> tuple[Indices, int]:
        symbols, count = np.empty(words.size, np.int64), 0
        for at, word in enumerate(words):
            slot = np.int64(word * MIXER >> np.uint64(64 - bits))
            while numbers[slot] and table[slot] != word:
                slot = (slot + 1) & (table.size - 1)
            if add and not numbers[slot]:
                count += 1
                table[slot], numbers[slot] = word, count
            symbols[words.size - 1 - at] = numbers[slot]
        return symbols, count

    # A word that the hypothesis lacks gets 0, which matches nothing.
    columns, count = numbered(hypothesis, True)
    return numbered(reference, False)[0], columns, count + 1


@njit(cache=True, nogil=True)
def count_character_edits(references: Texts, hypotheses: Texts) -> Indices:
    """Rows of reference characters and edit distances, with a column per utterance."""
    utterances = references.starts.size - 1
    counts = np.empty((2, utterances), np.int64)
    longest = max(tokens.longest_row(references), tokens.longest_row(hypotheses))
    left, right = np.empty(longest, np.int64), np.empty(longest, np.int64)
    steps = np.empty(longest, np.uint64)
    masks, saved = np.zeros(2 * 0x110000, np.uint64), room_to_save(0, 0, 1)
    for row in range(utterances):
        n, m = code_points(references, row, left), code_points(hypotheses, row, right)
        counts[0, row] = n
        common, n, m = _without_common_ends(left, right, 0, 0, n, m)
        rows, columns = left[common : common + n], right[common : common + m]
        if rows.size < columns.size:
            rows, columns = columns, rows
        counts[1, row] = edit_distance(rows, columns, masks, steps, saved, rows.size + 1)
    return counts


@njit(cache=True, nogil=True, inline="always")
def _without_common_ends(
    left: AnyArray, right: AnyArray, i: int, j: int, n: int, m: int
) -> tuple[int, int, int]:
    """Of `n` items from `i` and `m` from `j`: how many begin both, and how many of each remain."""
    common = 0
    while common < min(n, m) and left[i + common] == right[j + common]:
        common += 1
    while common < min(n, m) and left[i + n - 1] == right[j + m - 1]:
        n, m = n - 1, m - 1
    return common, n - common, m - common
