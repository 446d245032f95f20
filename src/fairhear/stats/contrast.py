"""A candidate against a baseline: each side's WERR, the gap, and the change in the gap.

Intervals count speakers. Where a system has several runs, they allow for those differing too.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fairhear.arrays import Floats
from fairhear.stats.paired import Counts, Shift, run_reach
from fairhear.stats.ratio import ALPHA, Estimate, Ratio, compare_rates, point_ratio

NARROWED, WIDENED = "narrowed", "widened"
_ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


@dataclass(frozen=True)
class System:
    """One system's counts in the cohort and in the rest. Both have a column for every speaker."""

    bottom: Counts
    top: Counts

    @classmethod
    def split(cls, errors: ArrayLike, words: ArrayLike, in_cohort: ArrayLike) -> System:
        """`errors` and `words` as for `Counts.of`; `in_cohort` has a flag for each speaker."""
        counts, inside = Counts.of(errors, words), np.asarray(in_cohort, bool)
        return cls(counts.only(inside), counts.only(~inside))

    def ratio(self, seed: int) -> Ratio:
        ratio = compare_rates(self.bottom.mean, self.top.mean, seed=seed)
        if ratio.interval is None or not ratio.estimate:
            return ratio
        between_runs = run_reach([self.bottom.log_rates - self.top.log_rates])
        low, high = (math.hypot(arm, between_runs) for arm in _arms(ratio))
        return replace(
            ratio, interval=(ratio.estimate / math.exp(low), ratio.estimate * math.exp(high))
        )


@dataclass(frozen=True)
class Contrast:
    """The paper's Table 5 for one candidate."""

    gap: Estimate
    bottom_werr: Estimate
    top_werr: Estimate
    gap_change: Estimate
    """The candidate's gap less the baseline's: -0.178 from 56.3% to 38.5%."""
    gap_reduction: Estimate
    """The share of the gap that went: 0.316 there. No interval if the baseline may have no gap."""


def contrast(baseline: System, candidate: System, seed: int = 0) -> Contrast:
    return Contrast(
        gap(candidate, seed),
        werr(baseline.bottom, candidate.bottom),
        werr(baseline.top, candidate.top),
        *gap_change(baseline, candidate, baseline.ratio(seed)),
    )


def gap(system: System, seed: int = 0) -> Estimate:
    return Estimate.of(system.ratio(seed))


def werr(baseline: Counts, candidate: Counts) -> Estimate:
    """(baseline - candidate) / baseline. Undefined where the baseline makes no error."""
    ratio = point_ratio(candidate.mean, baseline.mean)
    if ratio is None:
        return Estimate()
    if (shift := Shift.between(baseline, candidate)) is None:
        return Estimate(1 - ratio)
    low, high = shift.ratio_bounds()
    return Estimate(1 - ratio, (1 - max(high, ratio), 1 - min(low, ratio)))


def gap_change(baseline: System, candidate: System, before: Ratio) -> tuple[Estimate, Estimate]:
    """As a difference, and as the share of the gap that went.

    A gap that changed sides is still there. `before` is the baseline's ratio.
    """
    old, new = before.estimate, point_ratio(candidate.bottom.mean, candidate.top.mean)
    if old is None or new is None:
        return Estimate(), Estimate()
    change, reduction = Estimate(new - old), Estimate()
    if old != 1:
        reduction = Estimate(1 - abs(new - 1) / abs(old - 1))
    bottom = Shift.between(baseline.bottom, candidate.bottom)
    top = Shift.between(baseline.top, candidate.top)
    if not (bottom and top and before.interval and old):
        return change, reduction

    # Both figures follow from the baseline's ratio and the factor by which it moved, so their
    # intervals are their ranges over the ellipse that holds those two.
    old_moves = baseline.bottom.log_rate()[1] - baseline.top.log_rate()[1]
    tilt = math.acos(_correlation(old_moves, bottom.moves - top.moves))
    along = np.cos(_ANGLES)
    olds = old * np.exp(along * np.where(along < 0, *_arms(before)))
    news = olds * np.exp(bottom.centre - top.centre + np.cos(_ANGLES - tilt) * _reach(bottom, top))
    change = _ranging(change, news - olds)
    if olds.min() > 1 or olds.max() < 1:
        reduction = _ranging(reduction, 1 - np.abs(news - 1) / np.abs(olds - 1))
    return change, reduction


def gap_trend(baseline: System, candidate: System, alpha: float) -> str | None:
    """NARROWED or WIDENED, if that holds over the whole interval of the gap's move."""
    bottom = Shift.between(baseline.bottom, candidate.bottom)
    top = Shift.between(baseline.top, candidate.top)
    if not (bottom and top):
        return None
    old = baseline.bottom.log_rate()[0] - baseline.top.log_rate()[0]
    new, reach = abs(old + bottom.centre - top.centre), _reach(bottom, top, alpha)
    return NARROWED if new + reach < abs(old) else WIDENED if new - reach > abs(old) else None


def levelled_down(
    gap: float | None, bottom_werr: float | None, top_werr: float | None
) -> str | None:
    """`only` or `mostly`, if that much of a narrowing came from the better-served side's loss."""
    if gap is None or bottom_werr is None or top_werr is None:
        return None
    behind, ahead = (bottom_werr, top_werr) if gap > 0 else (top_werr, bottom_werr)
    if behind <= 0:
        return "only"
    return "mostly" if (1 - behind) * (1 - ahead) > 1 else None


def _reach(bottom: Shift, top: Shift, alpha: float = ALPHA) -> float:
    """The half-width for the difference of two shifts, whose speakers may be shared."""
    first, second = bottom.speaker_reach(alpha), top.speaker_reach(alpha)
    # Only the part of each reach that the jackknife measured can cancel.
    shared = float(bottom.moves @ top.moves) / (bottom.error * top.error)
    speakers = math.sqrt(max(first**2 + second**2 - 2 * shared * first * second, 0))
    runs = (ours - theirs for ours, theirs in zip(bottom.runs, top.runs, strict=True))
    return math.hypot(speakers, run_reach(runs, alpha))


def _arms(ratio: Ratio) -> tuple[float, float]:
    """How far its interval reaches below and above it, in logarithms."""
    assert ratio.interval and ratio.estimate
    low, high = np.log(np.clip(np.array(ratio.interval) / ratio.estimate, 1e-9, 1e9))
    return -float(low), float(high)


def _correlation(first: Floats, second: Floats) -> float:
    scale = np.linalg.norm(first) * np.linalg.norm(second)
    return float(np.clip(first @ second / scale, -1, 1)) if scale else 0.0


def _ranging(estimate: Estimate, values: Floats) -> Estimate:
    values = np.r_[values, estimate.value]
    return replace(estimate, interval=(float(values.min()), float(values.max())))
