"""What a cohort's rate would be beside the rest if both spoke under the same conditions."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairhear.arrays import Floats

# Below this, the conditions all but name the cohort, and their effects cannot be told apart.
_LEAST_OVERLAP = 0.05
_ITERATIONS = 50


@dataclass(frozen=True)
class Adjustment:
    """`difficulty` multiplies each cell's exposure; `widening`, the log interval's two arms."""

    difficulty: Floats
    widening: float


def fit_conditions(levels: NDArray[np.intp], events: Floats, exposure: Floats) -> Adjustment | None:
    """Poisson regression with a factor for each condition and one for the cohort.

    `levels` has a row per cell and a column per condition. `events` and `exposure` have a row
    per side, the rest first, and a column per cell. None if the cohort cannot be separated.
    """
    if not events.sum(axis=1).all():
        return None
    cohort_factor = np.ones((2, 1))
    difficulty = np.ones(len(levels))
    # Iterative proportional fitting reaches the maximum-likelihood fit without a design matrix.
    for _ in range(_ITERATIONS * 10):
        for level in levels.T:
            expected = (cohort_factor * exposure).sum(axis=0) * difficulty
            seen = np.bincount(level, events.sum(axis=0))
            difficulty *= (seen / np.maximum(np.bincount(level, expected), 1e-300))[level]
        previous = cohort_factor
        cohort_factor = (events.sum(axis=1) / (exposure @ difficulty))[:, None]
        if np.abs(np.log(cohort_factor / previous)).max() < 1e-7:
            break
    overlap = _overlap(levels, cohort_factor * exposure * difficulty)
    return Adjustment(difficulty, 1 / math.sqrt(overlap)) if overlap >= _LEAST_OVERLAP else None


def _overlap(levels: NDArray[np.intp], fitted: Floats) -> float:
    """The share of the variance in cohort membership that the conditions leave unexplained."""
    weight = fitted.sum(axis=0)
    predicted = np.zeros(len(levels))
    for _ in range(_ITERATIONS):
        for level in levels.T:
            residual = np.bincount(level, fitted[1] - weight * predicted)
            predicted += (residual / np.maximum(np.bincount(level, weight), 1e-300))[level]
    unexplained = fitted[1] @ (1 - predicted) ** 2 + fitted[0] @ predicted**2
    return float(unexplained * weight.sum() / fitted.sum(axis=1).prod())
