"""The ratio of two pooled rates, with an interval and a test that count speakers, not rows."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fairhear.arrays import Floats

ALPHA = 0.05
FEWEST_SPEAKERS = 3
# With fewer ways to split the speakers, no two-sided test can reach ALPHA.
_FEWEST_SPLITS = 2 / ALPHA
_FEW_EVENTS = 20
_MANY_SPEAKERS = 1000


@dataclass(frozen=True)
class Side:
    """Totals for every speaker, zero for those absent: errors over words, or the like."""

    events: Floats
    exposure: Floats
    present: NDArray[np.bool_]

    @classmethod
    def of(cls, speaker: NDArray[np.intp], events: Floats, exposure: Floats, total: int) -> Side:
        """From rows, each with its speaker's number below `total`."""
        return cls(
            np.bincount(speaker, events, total).astype(np.float64),
            np.bincount(speaker, exposure, total).astype(np.float64),
            np.bincount(speaker, minlength=total) > 0,
        )

    @property
    def speakers(self) -> int:
        return int(self.present.sum())

    @property
    def effective_speakers(self) -> float:
        return float(self.exposure.sum() ** 2 / np.square(self.exposure).sum())

    @property
    def rate(self) -> float | None:
        exposure = self.exposure.sum()
        return float(self.events.sum() / exposure) if exposure else None


@dataclass(frozen=True)
class Ratio:
    """Cohort over rest. With too few speakers, `speakers_needed` is set instead of an interval."""

    estimate: float | None
    interval: tuple[float, float] | None = None
    p_value: float | None = None
    speakers_needed: int | None = None

    @classmethod
    def widest(cls, estimate: float | None, ratios: Iterable[Ratio]) -> Ratio:
        """What holds by every one of several tests. The interval takes in `estimate` too."""
        ends, p_values = [] if estimate is None else [estimate], []
        for ratio in ratios:
            if ratio.interval is None or ratio.p_value is None:
                return cls(estimate, speakers_needed=ratio.speakers_needed)
            ends += ratio.interval
            p_values.append(ratio.p_value)
        return cls(estimate, (min(ends), max(ends)), max(p_values))


@dataclass(frozen=True)
class Estimate:
    """A relative difference, such as a gap of 0.42, and its 95% interval. An open end is None."""

    value: float | None = None
    interval: tuple[float, float | None] | None = None

    @classmethod
    def of(cls, ratio: Ratio | None) -> Estimate:
        """The gap that a ratio amounts to."""
        if ratio is None or ratio.estimate is None:
            return cls()
        if ratio.interval is None:
            return cls(ratio.estimate - 1)
        low, high = ratio.interval
        return cls(ratio.estimate - 1, (low - 1, as_gap(high)))

    def negated(self) -> Estimate:
        """A fall in errors as a rise."""
        if self.value is None:
            return Estimate()
        low, high = self.interval or (None, None)
        return Estimate(-self.value, None if low is None or high is None else (-high, -low))

    @classmethod
    def widest(cls, estimates: Iterable[Estimate]) -> Estimate:
        """The first value, in an interval that holds all of theirs. None if one has none."""
        first, *others = estimates
        spans = [each.interval for each in (first, *others) if each.interval]
        if len(spans) <= len(others):
            return cls(first.value)
        highs = [high for _, high in spans if high is not None]
        high = max(highs) if len(highs) == len(spans) else None
        return cls(first.value, (min(low for low, _ in spans), high))


def point_ratio(cohort: Side, rest: Side) -> float | None:
    return cohort.rate / rest.rate if cohort.rate is not None and rest.rate else None


def as_gap(ratio: float | None) -> float | None:
    """0.42 for a ratio of 1.42. None for one that is undefined or unbounded."""
    return ratio - 1 if ratio is not None and math.isfinite(ratio) else None


def point_gap(cohort: Side, rest: Side) -> float | None:
    return as_gap(point_ratio(cohort, rest))


def within_speaker_ratio(cohort: Side, rest: Side) -> float | None:
    """Mantel and Haenszel's ratio over the speakers on both sides, each against themselves."""
    both = (cohort.exposure > 0) & (rest.exposure > 0)
    total = cohort.exposure[both] + rest.exposure[both]
    ours = cohort.events[both] @ (rest.exposure[both] / total)
    theirs = rest.events[both] @ (cohort.exposure[both] / total)
    return float(ours / theirs) if theirs and both.sum() >= FEWEST_SPEAKERS else None


def speakers_needed(cohort: Side, rest: Side) -> int | None:
    """The size that the smaller side must reach to be judged, or None if it has."""
    sizes = [int(np.count_nonzero(side.exposure)) for side in (cohort, rest)]
    needed, larger = FEWEST_SPEAKERS, max(*sizes, FEWEST_SPEAKERS)
    while math.comb(needed + larger, needed) < _FEWEST_SPLITS:
        needed += 1
    return needed if min(sizes) < needed else None


def compare_rates(
    cohort: Side, rest: Side, *, seed: int, finest_p: float = ALPHA, counts: bool = True
) -> Ratio:
    """`finest_p` is the smallest level that the p-value must resolve; `counts`, whole events."""
    estimate = point_ratio(cohort, rest)
    needed = speakers_needed(cohort, rest)
    if needed:
        return Ratio(estimate, speakers_needed=needed)

    # A trace of an error for everyone keeps logarithms finite and favours neither side.
    trace = 0.01 / (cohort.exposure.sum() + rest.exposure.sum())
    sides = [Side(s.events + trace * s.exposure, s.exposure, s.present) for s in (cohort, rest)]
    shared = np.count_nonzero(cohort.present & rest.present)
    if (
        2 * shared > min(cohort.speakers, rest.speakers)
        or min(cohort.effective_speakers, rest.effective_speakers) >= _MANY_SPEAKERS
    ):
        low, high, p_value = _jackknife(*sides)
    else:
        # Here, because it loads Numba, which commands that test nothing do without.
        from fairhear.stats.permutation import Permutations

        ours, theirs = (np.c_[s.events, s.exposure][s.present] for s in sides)
        test = Permutations(ours, theirs, seed)
        low, high = test.interval(ALPHA)
        p_value = test.p_value(finest_p)

    if counts and min(cohort.events.sum(), rest.events.sum()) < _FEW_EVENTS:
        exact = _poisson(cohort, rest)
        low, high, p_value = min(low, exact[0]), max(high, exact[1]), max(p_value, exact[2])
    if p_value > ALPHA:
        low, high = min(low, 1.0), max(high, 1.0)
    return Ratio(estimate, (low, high), p_value)


def _jackknife(cohort: Side, rest: Side) -> tuple[float, float, float]:
    """Leaves out one speaker at a time, from both sides: for paired designs and for large ones."""
    anywhere = cohort.present | rest.present

    def log_rates(side: Side) -> Floats:
        events, exposure = (
            total.sum() - np.r_[0, total[anywhere]] for total in (side.events, side.exposure)
        )
        return np.asarray(np.log(events / exposure))

    log_ratios = log_rates(cohort) - log_rates(rest)
    centre, left_out = log_ratios[0], log_ratios[1:]
    error = max(math.sqrt((len(left_out) - 1) * left_out.var()), 1e-9)
    # Unequal shares of the words leave fewer speakers, in effect, than were counted.
    freedom = min((s.speakers + s.effective_speakers) / 2 for s in (cohort, rest)) - 1
    reach = min(special.stdtrit(freedom, 1 - ALPHA / 2) * error, 50)
    p_value = 2 * special.stdtr(freedom, -abs(centre) / error)
    return math.exp(centre - reach), math.exp(centre + reach), float(p_value)


def _poisson(cohort: Side, rest: Side) -> tuple[float, float, float]:
    """The exact test for a handful of errors, whose spread between speakers shows too little."""
    ours, theirs = round(cohort.events.sum()), round(rest.events.sum())
    odds = cohort.exposure.sum() / rest.exposure.sum()
    low = special.betaincinv(ours, theirs + 1, ALPHA / 2) if ours else 0.0
    high = special.betaincinv(ours + 1, theirs, 1 - ALPHA / 2) if theirs else 1.0
    share = odds / (1 + odds)
    tail = min(
        special.bdtr(ours, ours + theirs, share), special.bdtr(theirs, ours + theirs, 1 - share)
    )
    return (
        float(low / (1 - low) / odds),
        float(high / (1 - high) / odds) if theirs else math.inf,
        min(1.0, 2 * float(tail)),
    )
