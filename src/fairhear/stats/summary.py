"""Corrections for having tried many cohorts, and figures about all speakers at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def holm(p_values: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Weighted Holm correction: the chance of any false finding stays below the level applied."""
    p, weight = np.asarray(p_values, dtype=float), np.asarray(weights, dtype=float)
    order = np.argsort(p / weight, kind="stable")
    remaining = np.cumsum(weight[order][::-1])[::-1]
    adjusted = np.empty_like(p)
    adjusted[order] = np.maximum.accumulate((p / weight)[order] * remaining)
    return list(map(float, np.minimum(adjusted, 1)))


def gini(rates: NDArray[np.float64]) -> float | None:
    """0 when all speakers have the same rate, near 1 when one has all the errors."""
    if len(rates) < 2 or not rates.any():
        return None
    ranks = 2 * np.arange(1, len(rates) + 1) - len(rates) - 1
    return float(ranks @ np.sort(rates) / (len(rates) * rates.sum()))
