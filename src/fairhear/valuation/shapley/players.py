"""Finding each player's nearest row, which stands for it in one validation row's game."""

import numpy as np
from numba import njit
from numpy.typing import NDArray


@njit(cache=True, nogil=True)
def contenders(
    distances: NDArray[np.float64], slack: float, error: float, players: NDArray[np.intp], size: int
) -> NDArray[np.uint32]:
    """The finite rows that may be their player's nearest, given the error of rough distances."""
    bounds = np.full(size, np.inf)
    for row in range(len(players)):
        if distances[row] < bounds[np.uint64(players[row])]:
            bounds[np.uint64(players[row])] = distances[row]
    for player in range(size):
        lowest = bounds[player]
        bounds[player] = lowest + 3 * error * (lowest + slack) if lowest < np.inf else -1.0
    rows, count = np.empty(len(players), np.uint32), 0
    for row in range(len(players)):
        if distances[row] <= bounds[np.uint64(players[row])]:
            rows[count] = row
            count += 1
    return rows[:count]


@njit(cache=True, nogil=True)
def representatives(
    rows: NDArray[np.uint32], distances: NDArray[np.float64], players: NDArray[np.intp], size: int
) -> NDArray[np.uint32]:
    """Of ascending `rows`, each player's nearest; in a tie, the lower."""
    best = np.full(size, -1)
    for row in rows:
        if best[players[row]] < 0 or distances[row] < distances[best[players[row]]]:
            best[players[row]] = row
    chosen: NDArray[np.uint32] = rows[best[players[rows]] == rows]
    return chosen
