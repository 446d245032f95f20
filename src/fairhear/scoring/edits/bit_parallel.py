"""Edit distance 128 cells at a time, by Myers's method within Ukkonen's band.

Symbols are small integers. `masks` has two entries for each, and is all zero between calls.
"""

import numpy as np
from numba import njit

from fairhear.arrays import Indices
from fairhear.scoring.edits.tokens import Keys

_ZERO, _ONE, _ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
_LAST = np.uint64(63)
# Two machine words, since the processor can work on one while it waits for the other.
BLOCK = 128
_FAR = 1 << 40


@njit(cache=True, nogil=True)
def edit_distance(
    rows: Indices, columns: Indices, masks: Keys, steps: Keys, saved: Keys, stride: int
) -> int:
    """`steps` is scratch space, as long as `rows`.

    Every `stride`-th row of the table goes into `saved`, for `saved_distance` to read. A stride
    beyond the last row saves nothing.
    """
    # A narrow band gives an upper bound, which tells which cells are certain to be enough.
    margin = max(64, rows.size // 128)
    distance = _within_band(rows, columns, margin, _FAR, masks, steps, saved, stride)
    if distance > abs(rows.size - columns.size) + 2 * margin:
        return _within_band(rows, columns, _FAR, distance, masks, steps, saved, stride)
    return distance


@njit(cache=True, nogil=True)
def room_to_save(rows: int, columns: int, stride: int) -> Keys:
    """For each block, the first and last row saved, then each one's edge and changes across."""
    return np.empty((columns // BLOCK + 1, rows // stride + 1, 5), np.uint64)


@njit(cache=True, nogil=True, inline="always")
def saved_distance(saved: Keys, snapshot: int, column: int) -> int:
    """The table's value in a saved row, both counted from 1.

    It is exact on a diagonal that a best path uses further on, and elsewhere never too small.
    """
    block, last = divmod(column - 1, BLOCK)
    if not np.int64(saved[block, 0, 0]) <= snapshot <= np.int64(saved[block, 0, 1]):
        return _FAR
    at = np.uint64(block), np.uint64(snapshot)
    across = saved[*at, 1], saved[*at, 2], saved[*at, 3], saved[*at, 4]
    return int(np.int64(saved[*at, 0])) + _change_across(across, last + 1)


@njit(cache=True, nogil=True, inline="always")
def _change_across(across: tuple[np.uint64, np.uint64, np.uint64, np.uint64], width: int) -> int:
    """From a block's left edge, given the rises and the falls in each of its halves."""
    first = _ALL >> np.uint64(64 - min(width, 64))
    second = _ALL >> np.uint64(BLOCK - width) if width > 64 else _ZERO
    rises = _count_bits(across[0] & first) + _count_bits(across[2] & second)
    return int(np.int64(rises - _count_bits(across[1] & first) - _count_bits(across[3] & second)))


@njit(cache=True, nogil=True)
def _count_bits(bits: np.uint64) -> np.uint64:
    count = _ZERO
    while bits:  # the compiler makes one instruction of this
        bits &= bits - _ONE
        count += _ONE
    return count


@njit(cache=True, nogil=True)
def _within_band(
    rows: Indices,
    columns: Indices,
    margin: int,
    most: int,
    masks: Keys,
    steps: Keys,
    saved: Keys,
    stride: int,
) -> int:
    """Sweep each block of columns down the rows that a path within both limits could cross.

    The path strays at most `margin` from the diagonals it must cross, and has at `most` so many
    errors. `steps[i]` is how the table changes from row `i` to the next at the block's edge: bit 0
    for a rise, bit 1 for a fall. Outside the band it rises, as if by plain deletions.
    """
    n, m = rows.size, columns.size
    steps[:n] = _ONE
    # Rows above `top` are done, and their steps add up to `settled`.
    top = bottom = settled = 0
    lowest = 0  # the table's value in the row `bottom`, at the block's edge
    for left in range(0, m, BLOCK):
        width = min(BLOCK, m - left)
        for bit in range(width):
            masks[2 * columns[left + bit] + bit // 64] |= _ONE << np.uint64(bit % 64)
        highest = left - max(m - n, 0) - margin
        # The row `top` is not swept, so it stays above every cell that is needed.
        while top < bottom:
            below = settled + _change(steps[top])
            to_end = abs((n - top) - (m - left)), abs((n - top - 1) - (m - left))
            if top >= highest and left + min(settled + to_end[0], below + to_end[1]) <= most:
                break
            top, settled = top + 1, below
        furthest = min(max(n - m, 0) + margin, (most + n - m - lowest + bottom - left) // 2)
        bottom = min(n, max(bottom, left + width + furthest))
        rises, falls, more_rises, more_falls = _ALL, _ZERO, _ALL, _ZERO
        edge, start = left + settled, top
        while start < bottom:
            stop = min(bottom, start + stride - start % stride) if stride <= n else bottom
            for i in range(np.uint64(start), np.uint64(stop)):
                rise, fall, symbol = steps[i] & _ONE, steps[i] >> _ONE, np.uint64(2 * rows[i])
                edge += int(np.int64(rise - fall))
                rises, falls, rise, fall = _next_row(masks[symbol], rises, falls, rise, fall)
                more_rises, more_falls, rise, fall = _next_row(
                    masks[symbol + _ONE], more_rises, more_falls, rise, fall
                )
                steps[i] = rise | fall << _ONE
            if stride <= n and stop % stride == 0:
                cell = saved[left // BLOCK, stop // stride]
                cell[0], cell[1], cell[2] = edge, rises, falls
                cell[3], cell[4] = more_rises, more_falls
            start = stop
        if stride <= n:
            saved[left // BLOCK, 0, 0] = top // stride + 1
            saved[left // BLOCK, 0, 1] = bottom // stride
        lowest = edge + _change_across((rises, falls, more_rises, more_falls), width)
        for bit in range(width):
            masks[2 * columns[left + bit] + bit // 64] = _ZERO
    return lowest + n - bottom


@njit(cache=True, nogil=True, inline="always")
def _next_row(
    matches: np.uint64, rises: np.uint64, falls: np.uint64, rise: np.uint64, fall: np.uint64
) -> tuple[np.uint64, np.uint64, np.uint64, np.uint64]:
    """The changes along 64 columns in the next row, and the change down their right edge."""
    matches |= fall
    level = (((matches & rises) + rises) ^ rises) | matches | falls
    up, down = falls | ~(level | rises), level & rises
    up_in, down_in = up << _ONE | rise, down << _ONE | fall
    return down_in | ~(level | up_in), up_in & level, up >> _LAST, down >> _LAST


@njit(cache=True, nogil=True)
def _change(step: np.uint64) -> int:
    return int(np.int64(step & _ONE) - np.int64(step >> _ONE))
