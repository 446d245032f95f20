"""Edit distance 64 cells at a time, by Myers's method within Ukkonen's band.

Symbols are small integers. `masks` has an entry for each, and is all zero between calls.
"""

import numpy as np
from numba import njit

from fairhear.arrays import Indices
from fairhear.scoring.edits.tokens import Keys

_ZERO, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)


@njit(cache=True, nogil=True)
def edit_distance(
    rows: Indices, columns: Indices, masks: Keys, steps: Keys, saved: Keys, stride: int
) -> int:
    """`steps` is scratch space, as long as `rows`.

    Every `stride`-th row of the table goes into `saved`, for `saved_distance` to read. A stride
    beyond the last row saves nothing.
    """
    gap = abs(rows.size - columns.size)
    # A narrow band gives an upper bound, which tells how wide a band is certain to be enough.
    margin = max(64, rows.size // 32)
    distance = _within_band(rows, columns, margin, masks, steps, saved, stride)
    if distance > gap + 2 * margin:
        return _within_band(rows, columns, (distance - gap) // 2, masks, steps, saved, stride)
    return distance


@njit(cache=True, nogil=True)
def saved_distance(saved: Keys, snapshot: int, column: int) -> int:
    """The table's value in a saved row, for a column from 1 on a diagonal that a best path uses."""
    block, last = divmod(column - 1, 64)
    bits = _ALL >> np.uint64(63 - last)
    rises, falls = saved[snapshot, block, 1] & bits, saved[snapshot, block, 2] & bits
    return int(np.int64(saved[snapshot, block, 0] + _count_bits(rises) - _count_bits(falls)))


@njit(cache=True, nogil=True)
def _count_bits(bits: np.uint64) -> np.uint64:
    count = _ZERO
    while bits:  # the compiler makes one instruction of this
        bits &= bits - _ONE
        count += _ONE
    return count


@njit(cache=True, nogil=True)
def _within_band(
    rows: Indices, columns: Indices, margin: int, masks: Keys, steps: Keys, saved: Keys, stride: int
) -> int:
    """Sweep each block of 64 columns down the rows.

    `steps[i]` is how the table changes from row `i` to the next at the block's edge: bit 0 for a
    rise, bit 1 for a fall. Outside the band it rises, as if by plain insertions and deletions.
    """
    n, m = rows.size, columns.size
    steps[:n] = _ONE
    top = settled = 0  # rows above `top` are done, and their steps add up to `settled`
    for left in range(0, m, 64):
        width = min(64, m - left)
        for bit in range(width):
            masks[columns[left + bit]] |= _ONE << np.uint64(bit)
        while top < left - max(m - n, 0) - margin:
            settled += _change(steps[top])
            top += 1
        bottom = min(n, left + width + max(n - m, 0) + margin)
        rises, falls, last = _ALL, _ZERO, np.uint64(width - 1)
        edge, start = left + settled, top
        while start < bottom:
            stop = min(bottom, start + stride - start % stride) if stride <= n else bottom
            for i in range(np.uint64(start), np.uint64(stop)):
                rise_in, fall_in = steps[i] & _ONE, steps[i] >> _ONE
                edge += _change(steps[i])
                matches = masks[np.uint64(rows[i])] | fall_in
                level = (((matches & rises) + rises) ^ rises) | matches | falls
                up, down = falls | ~(level | rises), level & rises
                steps[i] = (up >> last & _ONE) | (down >> last & _ONE) << _ONE
                up, down = up << _ONE | rise_in, down << _ONE | fall_in
                rises, falls = down | ~(level | up), up & level
            if stride <= n and stop % stride == 0:
                cell = saved[stop // stride, left // 64]
                cell[0], cell[1], cell[2] = edge, rises, falls
            start = stop
        for bit in range(width):
            masks[columns[left + bit]] = _ZERO
    for row in range(top, n):
        settled += _change(steps[row])
    return m + settled


@njit(cache=True, nogil=True)
def _change(step: np.uint64) -> int:
    return int(np.int64(step & _ONE) - np.int64(step >> _ONE))
