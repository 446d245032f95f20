"""From a cohort's rows to its figures and its verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from fairhear.cohorts.census import CensusDetail
from fairhear.cohorts.conditions import Conditions
from fairhear.cohorts.describe import rank_correlation
from fairhear.cohorts.evidence import Evidence, Mask, split
from fairhear.cohorts.result import Cohort, Totals
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.verdicts import WORSE, Verdict, finest_levels, judge
from fairhear.runtime.progress import progress
from fairhear.stats.ratio import (
    Estimate,
    Ratio,
    as_gap,
    compare_rates,
    point_gap,
    within_speaker_ratio,
)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A cohort to measure. Candidates of one `family` share a part of the risk of a false alarm."""

    source: str
    family: str
    rule: Rule
    labelled: pl.Series
    eligible: Mask | None = None
    """The rows to measure on, where some had a part in finding the rule."""
    test: Callable[[float], Ratio] | None = None
    """For a cohort that the usual test would flatter. It takes the finest p-value needed."""
    census: CensusDetail | None = None

    @property
    def member(self) -> pl.Series:
        if self.eligible is None:
            return self.labelled
        return pl.select(pl.when(pl.Series(self.eligible)).then(self.labelled)).to_series()


def measure_cohorts(
    evidence: Evidence, candidates: Sequence[Candidate], conditions: Conditions, seed: int
) -> list[Cohort]:
    """Worst first: by verdict, then by the size of the gap."""
    by_errors = evidence.basis == "wer"
    compare = partial(compare_rates, seed=seed, counts=by_errors)
    families = [candidate.family for candidate in candidates]
    with progress("Measuring cohorts", 2 * len(candidates)) as advance:
        ratios = []
        for candidate, finest in zip(candidates, finest_levels(families), strict=True):
            if candidate.test:
                ratios.append(candidate.test(finest))
            else:
                ratios.append(compare(*evidence.outcome.sides(candidate.member), finest_p=finest))
            advance(1)
        verdicts = judge(ratios, families, higher_is_worse=by_errors)
        cohorts = []
        for candidate, ratio, verdict in zip(candidates, ratios, verdicts, strict=True):
            cohorts.append(_cohort(evidence, candidate, ratio, verdict, conditions, seed))
            advance(1)

    def badness(cohort: Cohort) -> tuple[bool, bool, float]:
        gap = (cohort.judged_gap.value or 0) * (1 if by_errors else -1)
        return cohort.verdict == WORSE, cohort.p_value is not None, gap

    return sorted(cohorts, key=badness, reverse=True)


def _cohort(
    evidence: Evidence,
    candidate: Candidate,
    ratio: Ratio,
    verdict: Verdict,
    conditions: Conditions,
    seed: int,
) -> Cohort:
    member, outcome = candidate.member, evidence.outcome
    inside, outside = split(member)
    everyone = outcome.side(candidate.eligible).speakers
    side = outcome.side(inside)
    confidence_gap = Estimate.of(ratio)
    if evidence.errors:
        sure = evidence.confidence
        confidence_gap = Estimate(point_gap(*sure.sides(member)) if sure else None)
    adjusted = None
    if verdict.p_value is not None:
        adjusted = conditions.adjusted(member, candidate.rule.columns, seed)
    reasons = evidence.reasons.filter(member).drop_nulls()
    return Cohort(
        source=candidate.source,
        rule=candidate.rule,
        verdict=verdict.verdict,
        p_value=verdict.p_value,
        speakers_needed=ratio.speakers_needed,
        held_out=candidate.eligible is not None or candidate.test is not None,
        totals=totals_of(evidence, inside),
        rest=totals_of(evidence, outside),
        share=side.speakers / max(everyone, 1),
        unknown_share=1 - outcome.side(inside | outside).speakers / everyone if everyone else 1.0,
        wer_gap=Estimate.of(ratio if evidence.errors else None),
        confidence_gap=confidence_gap,
        adjusted_gap=Estimate.of(adjusted),
        within_speaker_gap=as_gap(within_speaker_ratio(side, outcome.side(outside))),
        confidence_wer_correlation=rank_correlation(evidence, side),
        left_out=dict(sorted(reasons.value_counts().iter_rows())),
        member=member,
        census=candidate.census,
    )


def totals_of(evidence: Evidence, rows: Mask) -> Totals:
    measured = rows & evidence.outcome.known
    side, hours = evidence.outcome.side(measured), None
    if "duration" in evidence.table.columns:
        seconds = evidence.table["duration"].filter(measured)
        hours = None if seconds.has_nulls() else float(seconds.sum()) / 3600
    return Totals(
        speakers=side.speakers,
        utterances=int(np.count_nonzero(measured)),
        hours=hours,
        words=round(side.exposure.sum()) if evidence.errors else None,
        errors=round(side.events.sum()) if evidence.errors else None,
        confidence=evidence.confidence.side(rows).rate if evidence.confidence else None,
    )
