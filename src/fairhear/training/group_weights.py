"""Weights that favour whichever cohort has the higher loss, after CTC-DRO (arXiv 2502.01777)."""

import numpy as np

from fairhear.arrays import Floats, Ints64
from fairhear.table import BOTTOM, TOP, UNKNOWN

_STEP, _SMOOTHING = 0.05, 0.5


class GroupWeights:
    """CTC-DRO's smoothed update, q ← q · exp(step · loss / (q + smoothing)).

    CTC-DRO makes losses comparable with batches of one group and equal duration. Here batches stay
    mixed, and a group's loss is per second of its audio, relative to the mean of the groups'.
    `state` has a column for each cohort, and rows for q and for the loss and seconds not yet used.
    """

    def __init__(self, seconds: Floats, cohorts: Ints64) -> None:
        totals = _by_cohort(seconds, cohorts)
        self._shares = totals / totals.sum()
        self.state = np.array([[0.5, 0.5], [0, 0], [0, 0]], np.float64)

    def of(self, cohorts: Ints64) -> Floats:
        """Row weights that give each cohort the share q of the loss. Unknown rows keep theirs."""
        return np.where(cohorts == UNKNOWN, 1.0, (self.state[0] / self._shares)[cohorts])

    def observe(self, losses: Floats, seconds: Floats, cohorts: Ints64) -> None:
        q, loss, duration = self.state
        loss += _by_cohort(losses, cohorts)
        duration += _by_cohort(seconds, cohorts)
        if duration.all() and loss.sum() > 0:
            rates = loss / duration
            q *= np.exp(_STEP * rates / rates.mean() / (q + _SMOOTHING))
            q /= q.sum()
            self.state[1:] = 0


def _by_cohort(values: Floats, cohorts: Ints64) -> Floats:
    return np.array([values[cohorts == side].sum() for side in (TOP, BOTTOM)])
