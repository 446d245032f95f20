"""From a cohort's rows to its figures and its verdict."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Evidence, as_count, split
from fairhear.cohorts.gaps.adjustment import Conditions
from fairhear.cohorts.gaps.candidates import Candidate
from fairhear.cohorts.gaps.cohort import Cohort, Totals
from fairhear.cohorts.gaps.describe import rank_correlation
from fairhear.cohorts.gaps.judging import Judged, judge_gaps
from fairhear.cohorts.verdicts import WORSE
from fairhear.runtime.progress import progress
from fairhear.stats.ratio import Estimate, as_gap, point_gap, within_speaker_ratio


def measure_cohorts(
    evidence: Evidence,
    candidates: Sequence[Candidate],
    conditions: Conditions,
    blanks: pl.DataFrame,
    seed: int,
    risk: float = 1.0,
) -> list[Cohort]:
    """Worst first: by verdict, then by the size of the gap. `risk` is their share of the 5%."""
    by_errors, cohorts = evidence.basis == "wer", []
    (judged,) = judge_gaps([evidence], candidates, blanks, seed, risk)
    with progress("Measuring cohorts", len(candidates)) as advance:
        for measured in zip(candidates, judged, strict=True):
            cohorts.append(_cohort(evidence, *measured, conditions, seed))
            advance(1)

    def badness(cohort: Cohort) -> tuple[bool, bool, float]:
        gap = (cohort.judged_gap.value or 0) * (1 if by_errors else -1)
        return cohort.verdict == WORSE, cohort.p_value is not None, gap

    return sorted(cohorts, key=badness, reverse=True)


def _cohort(
    evidence: Evidence,
    candidate: Candidate,
    judged: Judged,
    conditions: Conditions,
    seed: int,
) -> Cohort:
    member, outcome = candidate.member, evidence.outcome
    ratio, verdict = judged.ratio, judged.verdict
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
    counted_in, *units = outcome.counted_in(member, candidate.rule.columns)
    reasons = evidence.reasons.filter(member).drop_nulls()
    return Cohort(
        source=candidate.source,
        rule=candidate.rule,
        verdict=verdict.verdict,
        p_value=verdict.p_value,
        speakers_needed=ratio.speakers_needed,
        counted_in=counted_in,
        units=units[0],
        rest_units=units[1],
        held_out=candidate.eligible is not None or candidate.test is not None,
        totals=totals_of(evidence, inside),
        rest=totals_of(evidence, outside),
        share=side.speakers / max(everyone, 1),
        unknown_share=1 - outcome.side(inside | outside).speakers / everyone if everyone else 0.0,
        wer_gap=Estimate.of(ratio if evidence.errors else None),
        confidence_gap=confidence_gap,
        adjusted_gap=Estimate.of(adjusted),
        within_speaker_gap=as_gap(within_speaker_ratio(side, outcome.side(outside))),
        confidence_wer_correlation=rank_correlation(evidence, side),
        left_out=dict(sorted(reasons.value_counts().iter_rows())),
        member=member,
        census=candidate.census,
        verdict_without_runaways=judged.without_runaways,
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
        words=as_count(side.exposure.sum()) if evidence.errors else None,
        errors=as_count(side.events.sum()) if evidence.errors else None,
        confidence=evidence.confidence.side(rows).rate if evidence.confidence else None,
    )
