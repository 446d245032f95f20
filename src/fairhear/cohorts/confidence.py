"""A recogniser's confidences, on whichever scale they were given."""

import numpy as np
import polars as pl

from fairhear.arrays import Floats
from fairhear.cohorts.evidence import Evidence
from fairhear.errors import InputError
from fairhear.table import has_values

_REMEDY = (
    "Give all as probabilities, as percentages or as log probabilities, which are negative, or "
    "leave them out with --column confidence=."
)
# A recogniser is mostly sure of itself, so its costs are mostly near 0 and its confidences are not.
_LEAST_MEDIAN = 0.3
_FEWEST_TO_CORRELATE = 30


def confidences(table: pl.DataFrame) -> pl.Series | None:
    """From 0 to 1, whether given so, as percentages or as log probabilities."""
    if not has_values(table, "confidence"):
        return None
    given = _without_placeholder(table["confidence"].fill_nan(None))
    values = given.drop_nulls().to_numpy()
    if not len(values):
        return None
    low, high = values.min(), values.max()
    if _are_logarithms(given):
        return given.exp()
    if low >= 0 and high <= 1.05:
        return given
    if low >= 0 and high <= 100 and _are_percentages(values[values > 0]):
        return given / 100
    raise InputError(
        f"The confidences run from {low:g} to {high:g}, as if some were on one scale and some on "
        f"another, or as if they were costs such as -log p. {_REMEDY}"
    )


def _are_logarithms(given: pl.Series) -> bool:
    return (given < 0).any() and (given.fill_nan(None) <= 1e-3).all()


def _without_placeholder(given: pl.Series) -> pl.Series:
    """Among positive confidences, -1 or -999 stands for none."""
    negative = given.filter(given < 0).unique()
    if len(negative) == 1 and negative[0] <= -1 and not _are_logarithms(given):
        return given.replace(negative[0], None)
    return given


def _are_percentages(positive: Floats) -> bool:
    """Probabilities among percentages show as a heap up to 1, with little just above it."""
    heap = int(np.count_nonzero((positive > 0.1) & (positive <= 1)))
    above = int(np.count_nonzero((positive > 1) & (positive <= 10)))
    return bool(np.median(positive) > 1 and heap <= max(above, 2))


def refuse_costs(confidence: pl.Series, given: pl.Series) -> None:
    """Costs such as -log p can lie in the range of confidences, and would reverse every verdict."""
    values = confidence.filter(confidence > 0).to_numpy()
    if not len(values) or _are_logarithms(given):
        return
    median, upper = np.quantile(values, [0.5, 0.8])
    if median < _LEAST_MEDIAN and upper < 2 * _LEAST_MEDIAN:
        raise InputError(
            f"Half of the confidences are under {median:.0%} of their scale, so they look like "
            "costs such as -log p, where less is surer. If they are, change their sign. If they "
            "are probabilities, give their logarithms, which cannot be mistaken."
        )


def check_direction(evidence: Evidence, given: pl.Series) -> None:
    """Refuse a `given` column in which more means less sure. References show it best."""
    sure, errors = evidence.confidence, evidence.errors
    if sure is None or _are_logarithms(given):
        return
    if errors is None:
        refuse_costs(pl.Series(sure.events[sure.known]), given)
        return
    rows = sure.known & errors.known & (errors.exposure > 0)
    values, rates = sure.events[rows], errors.events[rows] / errors.exposure[rows]
    if len(values) < _FEWEST_TO_CORRELATE or not (np.ptp(values) and np.ptp(rates)):
        return
    # High confidences may just be a poor guide, so it takes more to call them costs.
    allowed = 0.5 if np.median(values) >= 0.5 else 2 / np.sqrt(len(values))
    ranked = pl.corr(
        pl.Series("sure", values), pl.Series("wer", rates), method="spearman", eager=True
    )
    if (correlation := ranked.item()) > allowed:
        raise InputError(
            f"The confidences rise with the errors (rank correlation {correlation:.2f}), as costs "
            f"such as -log p do. {_REMEDY}"
        )
