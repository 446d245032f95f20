"""How a candidate differs from the baseline on some rows, over every unit that they count in."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from fairhear.arrays import Floats, Mask
from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.units import RECORDING, Unit
from fairhear.stats.contrast import System, gap_change, gap_trend, werr
from fairhear.stats.harm import rise_p_value, row_error, sign_p_value
from fairhear.stats.paired import Counts, Shift
from fairhear.stats.ratio import Estimate, Ratio, point_gap


@dataclass(frozen=True)
class _WithinRuns(Counts):
    """Each run's rate is over the baseline's in that run, so that a hard fold is not bad luck."""

    baseline: Counts

    @property
    def log_rates(self) -> Floats:
        return super().log_rates - self.baseline.log_rates


@dataclass(frozen=True, eq=False)
class Runs:
    """Each training run's rows, so that intervals allow for the runs differing.

    If they are `rotated` over different speakers, a change is measured within each run.
    """

    rows: Sequence[Mask] = ()
    rotated: bool = False

    def counts(self, errors: Measure, rows: Mask, unit: Unit) -> Counts:
        sides = (errors.without_copies(run & rows, unit) for run in self.rows)
        # A run that tested none of these rows has no rate.
        tested = [side for side in sides if side.exposure.any()]
        tested = tested or [errors.without_copies(rows, unit)]
        return Counts.of([side.events for side in tested], [side.exposure for side in tested])

    def system(self, errors: Measure, inside: Mask, outside: Mask, unit: Unit) -> System:
        return System(self.counts(errors, inside, unit), self.counts(errors, outside, unit))

    def pair(self, old: Measure, new: Measure, rows: Mask, unit: Unit) -> tuple[Counts, Counts]:
        before, after = self.counts(old, rows, unit), self.counts(new, rows, unit)
        if not self.rotated:
            return before, after
        return (
            _WithinRuns(before.errors, before.words, before),
            _WithinRuns(after.errors, after.words, before),
        )


@dataclass(frozen=True, eq=False)
class Change:
    """`own` names the columns that chose the rows."""

    baseline: Measure
    candidate: Measure
    rows: Mask
    runs: Runs
    own: Collection[str] = ()

    @cached_property
    def pairs(self) -> dict[Unit, tuple[Counts, Counts]]:
        units = self.baseline.units.within(self.rows & self.baseline.known, self.own)
        return {unit: self._pair(self.rows, unit) for unit in units}

    @cached_property
    def werr(self) -> Estimate:
        return Estimate.widest([werr(*pair) for pair in self.pairs.values()])

    @cached_property
    def fewest(self) -> tuple[str, int]:
        """The kind of unit that the rows have fewest of, and their number."""
        counts = (
            (u.kind, np.count_nonzero(old.mean.exposure)) for u, (old, _) in self.pairs.items()
        )
        kind, count = min(counts, key=lambda each: each[1])
        return kind, int(count)

    @property
    def rise(self) -> float:
        """0.2 for a fifth more errors. Finite even where the baseline makes none."""
        old, new = self.pairs[self.baseline.units.speakers]
        return float(np.expm1(new.log_rates.mean() - old.log_rates.mean()))

    def is_shown_worse(self, level: float) -> bool:
        """At this one-sided level, by the spread of its own speakers or by everyone's."""
        return all(self._is_worse_in(unit, level) for unit in self.pairs)

    def rows_show_rise(self, beyond: float, level: float) -> bool:
        """For these very speakers. It says nothing of others like them."""
        least = np.log1p(self.rise) + special.ndtri(level) * row_error(*self._by_row)
        return bool(least > np.log1p(beyond)) or sign_p_value(*self._by_row) < level

    def _is_worse_in(self, unit: Unit, level: float) -> bool:
        shift = Shift.between(*self.pairs[unit])
        if shift and shift.ratio_bounds(2 * level)[0] > 1:
            return True
        # Other speakers cannot stand in for the luck of training.
        if self.runs.rows or not (self.baseline.known & ~self.rows).any():
            return False
        others = self._pair(~self.rows, unit)
        least, are_recordings = row_error(*self._by_row), unit.kind == RECORDING
        return rise_p_value(*self.pairs[unit], others, least, are_recordings=are_recordings) < level

    @cached_property
    def _by_row(self) -> tuple[Floats, Floats]:
        return self.baseline.by_original(self.rows), self.candidate.by_original(self.rows)

    def _pair(self, rows: Mask, unit: Unit) -> tuple[Counts, Counts]:
        return self.runs.pair(self.baseline, self.candidate, rows, unit)


@dataclass(frozen=True, eq=False)
class GapChange:
    """The gap between the rows `inside` a cohort and those `outside`, before and after."""

    baseline: Measure
    candidate: Measure
    inside: Mask
    outside: Mask
    runs: Runs
    own: Collection[str] = ()

    @property
    def before(self) -> float | None:
        return point_gap(self.baseline.side(self.inside), self.baseline.side(self.outside))

    @property
    def after(self) -> float | None:
        return point_gap(self.candidate.side(self.inside), self.candidate.side(self.outside))

    def ratios(self, seed: int) -> list[Ratio]:
        """The candidate's, for each unit."""
        sides = self.inside, self.outside
        return [self.runs.system(self.candidate, *sides, unit).ratio(seed) for unit in self._units]

    def size(self, seed: int) -> Estimate:
        return Estimate.widest(map(Estimate.of, self.ratios(seed)))

    def change(self, baseline_ratios: Sequence[Ratio]) -> tuple[Estimate, Estimate]:
        """As a difference, and as the share of the gap that went."""
        found = (gap_change(*p, r) for p, r in zip(self._pairs, baseline_ratios, strict=True))
        changes, reductions = zip(*found, strict=True)
        return Estimate.widest(changes), Estimate.widest(reductions)

    def trend(self, alpha: float) -> str | None:
        trends = {gap_trend(*pair, alpha) for pair in self._pairs}
        return trends.pop() if len(trends) == 1 else None

    @cached_property
    def _units(self) -> list[Unit]:
        known = self.baseline.known
        return self.baseline.units.between(self.inside & known, self.outside & known, self.own)

    @cached_property
    def _pairs(self) -> list[tuple[System, System]]:
        def pair(unit: Unit) -> tuple[System, System]:
            bottom, top = (
                self.runs.pair(self.baseline, self.candidate, rows, unit)
                for rows in (self.inside, self.outside)
            )
            return System(bottom[0], top[0]), System(bottom[1], top[1])

        return [pair(unit) for unit in self._units]
