"""From systems' errors on the same utterances to the paper's Table 5, and ship or don't."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairhear.cohorts.evidence import Mask, Measure, split
from fairhear.errors import InputError
from fairhear.mitigation.comparison import (
    BASELINE,
    INCONCLUSIVE,
    PASSED,
    WORSE,
    CohortOutcome,
    Outcome,
    SystemOutcome,
)
from fairhear.stats.contrast import System, gap, gap_change, werr
from fairhear.stats.paired import Counts, Shift
from fairhear.stats.ratio import ALPHA, Estimate, Floats, Ratio

DEFAULT_MARGIN = 0.05
_UNCHANGED = Estimate(0.0, (0.0, 0.0))


def judge(baseline: Counts, candidate: Counts, margin: float, sides: int = 2) -> str:
    """The verdict for one side of a cohort, of `sides` that are judged in all."""
    interval = werr(baseline, candidate).interval
    if interval and interval[0] > -margin:
        return PASSED
    # To pass, every side must, which needs no correction. To be called worse, any one may.
    shift = Shift.between(baseline, candidate)
    return WORSE if shift and shift.ratio_bounds(2 * ALPHA / max(sides, 2))[0] > 1 else INCONCLUSIVE


@dataclass(frozen=True)
class _WithinRuns(Counts):
    """Each run's rate is over the baseline's in that run, so that a hard fold is not bad luck."""

    baseline: Counts

    @property
    def log_rates(self) -> Floats:
        return super().log_rates - self.baseline.log_rates


@dataclass(frozen=True, eq=False)
class Gate:
    """`members` gives each cohort's rows. Every measure must know the same rows.

    `runs` gives each training run's rows, so that intervals allow for the runs differing.
    If they are `rotated` over different speakers, a change is measured within each run.
    """

    baseline: Measure
    members: Mapping[str, pl.Series]
    margin: float
    seed: int
    runs: Sequence[Mask] = ()
    rotated: bool = False

    def outcome(self, name: str, errors: Measure) -> SystemOutcome:
        cohorts = tuple(self._cohort(cohort, errors) for cohort in self.members)
        system = SystemOutcome(name, self._side("everyone", None, errors), cohorts)
        return replace(system, warnings=tuple(self._warnings(system, errors)))

    def _side(self, name: str, rows: Mask | None, errors: Measure) -> Outcome:
        old, new = self._paired(self.baseline, rows), self._paired(errors, rows)
        change, verdict = _UNCHANGED, BASELINE
        if errors is not self.baseline:
            change, verdict = werr(old, new), judge(old, new, self.margin, 2 * len(self.members))
        words, wrong = round(new.words.sum()), round(new.errors.sum())
        return Outcome(name, errors.side(rows).speakers, words, wrong, change, verdict)

    def _cohort(self, name: str, errors: Measure) -> CohortOutcome:
        inside, outside = split(self.members[name])
        before = self._ratios[name]
        bottom = self._side(name, inside, errors)
        top = self._side(f"the rest beside {name}", outside, errors)
        if errors is self.baseline:
            return CohortOutcome(bottom, top, Estimate.of(before), _UNCHANGED, _UNCHANGED, None)
        old, new = (
            System(self._paired(each, inside), self._paired(each, outside))
            for each in (self.baseline, errors)
        )
        change, reduction = gap_change(old, new, before)
        cause = levelled_down(reduction.value, before, bottom.werr.value, top.werr.value)
        own = System(self._counts(errors, inside), self._counts(errors, outside))
        return CohortOutcome(bottom, top, gap(own, self.seed), change, reduction, cause)

    @cached_property
    def _ratios(self) -> dict[str, Ratio]:
        systems = {}
        for name, member in self.members.items():
            systems[name] = System(*(self._counts(self.baseline, rows) for rows in split(member)))
            bottom, top = systems[name].bottom.words.any(), systems[name].top.words.any()
            if not (bottom and top):
                raise InputError(
                    f"No scored words are {'outside' if bottom else 'in'} the cohort {name}, so "
                    "there is nothing to compare. Check the cohort against the corpus's values."
                )
        return {name: system.ratio(self.seed) for name, system in systems.items()}

    def _counts(self, errors: Measure, rows: Mask | None) -> Counts:
        runs = [run if rows is None else run & rows for run in self.runs]
        # A run that tested none of these rows has no rate.
        sides = [side for side in map(errors.side, runs) if side.exposure.any()]
        sides = sides or [errors.side(rows)]
        return Counts.of([side.events for side in sides], [side.exposure for side in sides])

    def _paired(self, errors: Measure, rows: Mask | None) -> Counts:
        own = self._counts(errors, rows)
        if not self.rotated:
            return own
        return _WithinRuns(own.errors, own.words, self._counts(self.baseline, rows))

    def _warnings(self, system: SystemOutcome, errors: Measure) -> Iterator[str]:
        for cohort in system.cohorts:
            if cohort.levelled_down:
                is_behind = (self._ratios[cohort.name].estimate or 0) > 1
                loser = "the top cohort" if is_behind else "the cohort itself, which was ahead,"
                yield (
                    f"With {system.name}, the gap for {cohort.name} closed "
                    f"{cohort.levelled_down} because {loser} got worse."
                )
        if system.verdict != PASSED or not self.members:
            return
        unknown = np.all([member.is_null() for member in self.members.values()], axis=0)
        old, new = self._counts(self.baseline, unknown), self._counts(errors, unknown)
        if (change := werr(old, new).value) is not None and change < -self.margin:
            yield (
                f"With {system.name}, WER rose by {-change:.0%} for the utterances that are in no "
                "cohort and in no rest. The gate does not cover them: label them, or compare again "
                "without a cohort."
            )


def levelled_down(
    reduction: float | None, before: Ratio, bottom_werr: float | None, top_werr: float | None
) -> str | None:
    """`only` or `mostly`, if that much of a closing came from the better-served side's loss."""
    if (reduction or 0) < 1e-9 or bottom_werr is None or top_werr is None:
        return None
    behind, ahead = bottom_werr, top_werr
    if (before.estimate or 0) < 1:
        behind, ahead = ahead, behind
    if behind <= 0:
        return "only"
    return "mostly" if (1 - behind) * (1 - ahead) > 1 else None
