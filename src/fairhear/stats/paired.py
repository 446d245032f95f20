"""How far one system's error rate is from another's, on the same speakers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from fairhear.arrays import Floats
from fairhear.stats.ratio import ALPHA, FEWEST_SPEAKERS, Side

# Shared out among the speakers, it keeps the logarithms finite for a flawless system.
_TRACE_ERRORS = 0.5
# Two systems that agreed on every word may still differ by 3.7 errors, the Poisson bound on none.
_UNSEEN_ERRORS = 3.69 / 1.96
# With more speakers than this, in effect, the jackknife comes to need no help.
_ENOUGH_SPEAKERS = 20
_FARTHEST_REACH = 12.0


@dataclass(frozen=True)
class Counts:
    """A row for each run (a training seed, say) and a column for each speaker."""

    errors: Floats
    words: Floats

    @classmethod
    def of(cls, errors: ArrayLike, words: ArrayLike) -> Counts:
        """One row serves for a single run, and for words that all runs share."""
        rows = (np.atleast_2d(np.asarray(each, np.float64)) for each in (errors, words))
        return cls(*np.broadcast_arrays(*rows))

    def only(self, speakers: ArrayLike) -> Counts:
        """Zeros for the others, so that columns still line up."""
        kept = np.asarray(speakers, bool)
        return Counts(self.errors * kept, self.words * kept)

    @cached_property
    def mean(self) -> Side:
        errors, words = self.errors.mean(axis=0), self.words.mean(axis=0)
        return Side(errors, words, errors + words > 0)

    @property
    def log_rates(self) -> Floats:
        """Of each run."""
        return np.asarray(np.log((self.errors.sum(axis=1) + _TRACE_ERRORS) / self.words.sum(1)))

    def log_rate(self) -> tuple[float, Floats]:
        """Of the mean run, and how it moves when each speaker in turn is left out."""
        side = self.mean
        errors = side.events + _TRACE_ERRORS * side.exposure / side.exposure.sum()
        moves = np.log1p(-errors / errors.sum()) - np.log1p(-side.exposure / side.exposure.sum())
        return math.log(errors.sum() / side.exposure.sum()), moves


@dataclass(frozen=True)
class Shift:
    """The logarithm of the candidate's rate over the baseline's, and how uncertain it is."""

    centre: float
    moves: Floats
    """What leaving out each speaker does to it."""
    error: float
    freedom: float
    counting_error: float
    """The least that its standard error can be, from the errors that only one system made."""
    runs: tuple[Floats, Floats]

    @classmethod
    def between(cls, baseline: Counts, candidate: Counts) -> Shift | None:
        """None if there are too few speakers to say how they vary."""
        old, new = baseline.mean, candidate.mean
        if min(np.count_nonzero(side.exposure) for side in (old, new)) < FEWEST_SPEAKERS:
            return None
        (before, old_moves), (after, new_moves) = baseline.log_rate(), candidate.log_rate()
        moves, present = new_moves - old_moves, old.present | new.present
        pooled, effective = _pooled_variance(old.events[present], new.events[present])
        # The jackknife trusts the big speakers to show their own spread, and few of them do not.
        jackknife = float(moves @ moves)
        trust = min(1.0, math.sqrt(_ENOUGH_SPEAKERS / effective))
        variance = jackknife + trust * max(pooled - jackknife, 0)
        totals = (old.events.sum() + _TRACE_ERRORS) * (new.events.sum() + _TRACE_ERRORS)
        return cls(
            centre=after - before,
            moves=moves,
            error=math.sqrt(variance + _UNSEEN_ERRORS**2 / totals),
            freedom=(np.count_nonzero(present) + effective) / 2 - 1,
            counting_error=math.sqrt(np.abs(new.events - old.events).sum() / totals),
            runs=(baseline.log_rates, candidate.log_rates),
        )

    @property
    def p_value(self) -> float:
        """Two-sided, for single runs: the level at which `speaker_reach` just reaches zero."""
        distance = abs(self.centre)
        counting = special.ndtr(-distance / self.counting_error) if self.counting_error else 0.5
        return 2 * float(max(special.stdtr(self.freedom, -distance / self.error), counting))

    def speaker_reach(self, alpha: float = ALPHA) -> float:
        level = 1 - alpha / 2
        between = special.stdtrit(self.freedom, level) * self.error
        return min(float(max(between, special.ndtri(level) * self.counting_error)), _FARTHEST_REACH)

    def ratio_bounds(self, alpha: float = ALPHA) -> tuple[float, float]:
        reach = math.hypot(self.speaker_reach(alpha), run_reach(self.runs, alpha))
        return math.exp(self.centre - reach), math.exp(self.centre + reach)


def run_reach(systems: Iterable[Floats], alpha: float = ALPHA) -> float:
    """Welch's half-width for a sum or difference of means over runs. One run adds nothing."""
    parts = [(runs.var(ddof=1) / len(runs), len(runs) - 1) for runs in systems if len(runs) > 1]
    variance = sum(part for part, _ in parts)
    if variance < 1e-20:
        return 0.0
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    return float(special.stdtrit(freedom, 1 - alpha / 2) * math.sqrt(variance))


def _pooled_variance(old: Floats, new: Floats) -> tuple[float, float]:
    """Of the log ratio if all speakers vary alike, and the effective number of speakers."""
    size = len(old)
    old, new = old + _TRACE_ERRORS / size, new + _TRACE_ERRORS / size
    shares = (old / old.sum() + new / new.sum()) / 2
    # One error more for each speaker draws those with few towards the pooled ratio.
    prior = new.sum() / (old.sum() + new.sum())
    ratios = np.log((new + prior) / (old + 1 - prior))
    # Nobody's ratio counts for more than an average speaker's.
    weights = np.minimum(shares, 1 / size)
    weights /= weights.sum()
    spread = weights @ np.square(ratios - weights @ ratios) / (1 - weights @ weights)
    return float(spread * (shares @ shares)), float(1 / (shares @ shares))
