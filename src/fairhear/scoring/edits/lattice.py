"""The best path through two texts that may each offer a choice of readings.

A text is a graph. A node is either a word, which follows one node, or a join, where two readings
meet. A text without choices is a chain, so the same code gives plain alignments.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fairhear.arrays import Indices
from fairhear.scoring.edits.distance import UNREACHABLE, follow_corridor
from fairhear.scoring.edits.tokens import Keys, Tokens

CORRECT, SUBSTITUTION, DELETION, INSERTION = range(4)
_REFERENCE_JOIN, _HYPOTHESIS_JOIN = 4, 6  # plus one for the later reading
MAX_CELLS = 1_000_000_000  # a byte each
_CORRIDOR_MARGIN = 64
_SMALL_TABLE = 2048


class Costs(NamedTuple):
    substitution: int
    gap: int
    optional_gap: int  # for passing over an optional word, which then counts as correct
    later_reference: int  # for taking a reading other than the first
    later_hypothesis: int
    silence: int  # for taking a reading without words
    full_table: int  # tables with more cells are searched near the Levenshtein path only


class _Graph(NamedTuple):
    words: Keys
    token: Indices  # where the node's word is in the text
    previous: Indices
    other: Indices  # the end of a join's later reading; -1 for a word
    fork: Indices  # where a join's readings began
    depth: Indices  # words of the first reading up to this node
    optional: Indices
    first_reading: Keys


@njit(cache=True, nogil=True)
def best_paths(
    references: Tokens, hypotheses: Tokens, markers: Keys, costs: Costs
) -> tuple[Indices, int]:
    """Steps of row, edit, reference token and hypothesis token (-1 for none), in order.

    `markers` are the keys of `choices.MARKERS`, or empty for plain texts. Also returns the first
    row that is too large to align, or -1.
    """
    steps = np.empty((references.keys.size + hypotheses.keys.size, 4), np.int64)
    free = len(steps)
    # Paths are traced from their ends, so the last row comes first.
    for row in range(references.starts.size - 2, -1, -1):
        left, right = _graph(references, row, markers), _graph(hypotheses, row, markers)
        windows = _windows(left, right, costs)
        if windows[-1, 2] > MAX_CELLS:
            return steps[free:], row
        moves = _fill(left, right, windows, costs)
        i, j = left.words.size - 1, right.words.size - 1
        while i or j:
            move = moves[windows[i, 2] + j - windows[i, 0]]
            if move >= _HYPOTHESIS_JOIN:
                j = right.previous[j] if move == _HYPOTHESIS_JOIN else right.other[j]
            elif move >= _REFERENCE_JOIN:
                i = left.previous[i] if move == _REFERENCE_JOIN else left.other[i]
            else:
                free -= 1
                steps[free, 0], steps[free, 1], steps[free, 2], steps[free, 3] = row, move, -1, -1
                if (move == DELETION and left.optional[i]) or (
                    move == INSERTION and right.optional[j]
                ):
                    steps[free, 1] = CORRECT
                if move != INSERTION:
                    steps[free, 2], i = left.token[i], left.previous[i]
                if move != DELETION:
                    steps[free, 3], j = right.token[j], right.previous[j]
    return steps[free:], -1


@njit(cache=True, nogil=True)
def _graph(tokens: Tokens, row: int, markers: Keys) -> _Graph:
    start, stop = tokens.starts[row], tokens.starts[row + 1]
    size = stop - start + 1
    words, first_reading = np.empty(size, np.uint64), np.empty(size, np.uint64)
    nodes = np.empty((8, size), np.int64)
    token, previous, other, fork, depth = nodes[0], nodes[1], nodes[2], nodes[3], nodes[4]
    forks, merged = nodes[5], nodes[6]  # per open choice: its start, and its readings so far
    optional, in_optional, label = nodes[7], 0, -1
    previous[0], other[0], depth[0], optional[0] = -1, -1, 0, 0
    count, current, level, later_levels, length = 1, 0, 0, 0, 0
    for at in range(start, stop):
        key = tokens.keys[at]
        if markers.size and key == markers[0]:
            level += 1
            forks[level], merged[level] = current, -1
            continue
        if markers.size and (at == label or key in (markers[3], markers[4], markers[5])):
            in_optional ^= key == markers[3]
            label = at + 1 if key == markers[4] else -1
            continue
        ends_reading = level > 0 and (key == markers[1] or key == markers[2])
        if not ends_reading or merged[level] >= 0:
            if not ends_reading and not later_levels:
                first_reading[length] = key
                length += 1
            words[count], token[count], depth[count], optional[count] = key, at, length, in_optional
            previous[count] = merged[level] if ends_reading else current
            other[count], fork[count] = current if ends_reading else -1, forks[level]
            current, count = count, count + 1
        if ends_reading:
            later_levels -= merged[level] >= 0
            if key == markers[1]:
                later_levels += 1
                merged[level], current = current, forks[level]
            else:
                level -= 1
    return _Graph(
        words[:count], token, previous, other, fork, depth, optional, first_reading[:length]
    )


@njit(cache=True, nogil=True)
def _windows(left: _Graph, right: _Graph, costs: Costs) -> Indices:
    """Per reference node: its first column, the one after its last, and its offset in the moves."""
    n, m = left.words.size, right.words.size
    windows = np.zeros((n + 1, 3), np.int64)
    for i in range(n):
        windows[i, 1] = m
    # Without choices, and where errors count first, no best path leaves the corridor.
    is_plain = n + m == left.first_reading.size + right.first_reading.size + 2
    is_exact = is_plain and costs.substitution == costs.gap + 1 and costs.optional_gap == costs.gap
    margin = 0 if is_exact else _CORRIDOR_MARGIN
    if n * m > (_SMALL_TABLE if is_exact else costs.full_table):
        corridor = follow_corridor(left.first_reading, right.first_reading)[1]
        low = high = 0
        for i in range(n):
            depth = left.depth[i]
            above = max(depth - margin, 0)
            below = min(depth + margin, len(corridor) - 1)
            first = min(corridor[above, 0], corridor[depth, 0] - margin)
            last = max(corridor[below, 1], corridor[depth, 1] + margin)
            while right.depth[low] < first:
                low += 1
            while high < m and right.depth[high] <= last:
                high += 1
            windows[i, 0], windows[i, 1] = low, high
    for i in range(n):
        windows[i + 1, 2] = windows[i, 2] + windows[i, 1] - windows[i, 0]
    return windows


@njit(cache=True, nogil=True)
def _share_rows(graph: _Graph) -> Indices:
    """A row of costs for each node. A row is used again once no later node reads it."""
    size = graph.words.size
    last_reader, rows, free = np.zeros(size, np.int64), np.zeros(size, np.int64), [0][:0]
    for node in range(1, size):
        last_reader[graph.previous[node]] = node
        if graph.other[node] >= 0:
            last_reader[graph.other[node]] = node
    used = 1
    for node in range(1, size):
        if free:
            rows[node] = free.pop()
        else:
            rows[node], used = used, used + 1
        for source in (graph.previous[node], graph.other[node]):
            if source >= 0 and last_reader[source] == node:
                last_reader[source] = 0
                free.append(rows[source])
    return rows


@njit(cache=True, nogil=True)
def _fill(left: _Graph, right: _Graph, windows: Indices, costs: Costs) -> NDArray[np.uint8]:
    """The last move of the best path to each cell. Ties are broken in sclite's order."""
    rows = _share_rows(left)
    table = np.full((rows.max() + 2, right.words.size), UNREACHABLE, np.int64)
    written_from = np.zeros(len(table), np.int64)
    moves = np.empty(windows[-1, 2], np.uint8)
    for i in range(left.words.size):
        low, high, offset = windows[i, 0], windows[i, 1], windows[i, 2]
        here = table[rows[i]]
        # Windows only move right, so what is stale in a reused row lies to the left.
        here[written_from[rows[i]] : low] = UNREACHABLE
        written_from[rows[i]] = low
        above = table[rows[left.previous[i]] if i else -1]
        if left.other[i] >= 0:
            later = table[rows[left.other[i]]]
            tolls = _tolls(left.previous[i], left.other[i], left.fork[i], costs.silence)
            for j in range(low, high):
                first, second = above[j] + tolls[0], later[j] + tolls[1] + costs.later_reference
                here[j] = min(first, second)
                moves[offset + j - low] = _REFERENCE_JOIN + (second < first)
            continue
        word = left.words[i]
        deletion = costs.optional_gap if left.optional[i] else costs.gap
        for j in range(low, high):
            before = right.previous[j]
            if j == 0:
                best, move = above[0] + deletion if i else 0, DELETION
            elif right.other[j] >= 0:
                tolls = _tolls(before, right.other[j], right.fork[j], costs.silence)
                first = here[before] + tolls[0]
                second = here[right.other[j]] + tolls[1] + costs.later_hypothesis
                best, move = min(first, second), _HYPOTHESIS_JOIN + (second < first)
            else:
                differs = word != right.words[j]
                best, move = above[before] + differs * costs.substitution, int(differs)
                insertion = costs.optional_gap if right.optional[j] else costs.gap
                if here[before] + insertion < best:
                    best, move = here[before] + insertion, INSERTION
                if above[j] + deletion < best:
                    best, move = above[j] + deletion, DELETION
            here[j], moves[offset + j - low] = best, move
    return moves


@njit(cache=True, nogil=True)
def _tolls(first: int, second: int, fork: int, silence: int) -> tuple[int, int]:
    """What each way into a join costs: a reading that ends where it began is silence."""
    return silence * (first == fork), silence * (second == fork)
