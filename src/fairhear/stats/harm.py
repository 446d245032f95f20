"""Whether a few speakers got worse, when they are too few to show how speakers vary."""

import math

import numpy as np
from scipy import special

from fairhear.arrays import Floats
from fairhear.stats.paired import Counts

# The odd speaker gives the spread heavy tails, which only a group of several averages away.
_FREEDOM_FOR_EACH, _MOST_FREEDOM = 6, 30
# A system can fail on one whole recording, and a few others give no hint of how badly.
_RECORDINGS_FOR_EACH = 5
_FEWEST_LENDERS = 8
_MIXES = np.array([0, 0.25, 0.5, 1, 2, 4])[:, None]


def row_error(old: Floats, new: Floats) -> float:
    """The standard error of a log ratio of two systems' errors, from the rows alone.

    One runaway row makes it as large as the rise that it causes.
    """
    before, after = old.sum() + 0.5, new.sum() + 0.5
    spread = np.square(new / after - old / before).sum() * len(old) / max(len(old) - 1, 1)
    return math.sqrt(max(spread, (np.abs(new - old).sum() + 1) / (before * after)))


def sign_p_value(old: Floats, new: Floats) -> float:
    """One-sided, that more rows got worse than better. No row counts for more than another."""
    better, worse = np.count_nonzero(new < old), np.count_nonzero(new > old)
    return float(special.bdtr(better, better + worse, 0.5)) if worse else 1.0


def rise_p_value(
    baseline: Counts,
    candidate: Counts,
    others: tuple[Counts, Counts],
    least_error: float,
    *,
    are_recordings: bool = False,
) -> float:
    """One-sided, for a group whose speakers are taken to vary as all speakers of their size do.

    `others` has the baseline's and the candidate's counts outside the group.
    """
    sides = [_ratios(baseline, candidate), _ratios(*others)]
    errors = np.concatenate([errors for _, errors in sides])
    freedom: float = len(errors) - 2
    if freedom < _FEWEST_LENDERS:
        return 1.0
    # A speaker's variance is in part their own, and in part that of counting few errors. The mix
    # is the likeliest of a few.
    shapes = [1 + _MIXES * np.median(errors) / own for _, own in sides]
    squares = _squares(sides[0][0], shapes[0]) + _squares(sides[1][0], shapes[1])
    best = np.argmin(len(errors) * np.log(squares + 1e-12) + np.log(np.hstack(shapes)).sum(axis=1))
    shares = sides[0][1] / sides[0][1].sum()
    error = math.sqrt(squares[best] / freedom * (shares**2 @ shapes[0][best]))
    rise = candidate.log_rates.mean() - baseline.log_rates.mean()
    if are_recordings:
        freedom /= _RECORDINGS_FOR_EACH
    freedom = min(freedom, _FREEDOM_FOR_EACH * len(shares), _MOST_FREEDOM)
    return float(special.stdtr(freedom, -rise / max(error, least_error)))


def _ratios(baseline: Counts, candidate: Counts) -> tuple[Floats, Floats]:
    """Each speaker's log ratio, and their errors with both systems at the baseline's level."""
    present = baseline.mean.present | candidate.mean.present
    old, new = baseline.mean.events[present], candidate.mean.events[present]
    factor = (new.sum() + 0.5) / (old.sum() + 0.5)
    # Half an error more draws a speaker with few towards the pooled ratio.
    return np.log((new / factor + 0.5) / (old + 0.5)), old + new / factor + 1


def _squares(ratios: Floats, shapes: Floats) -> Floats:
    """For each row of relative variances, the sum of squares about the weighted mean."""
    means = (ratios / shapes).sum(axis=1, keepdims=True) / (1 / shapes).sum(axis=1, keepdims=True)
    return np.asarray((np.square(ratios - means) / shapes).sum(axis=1))
