"""From a cohort's rows to its figures and its verdict."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Evidence, Measure, split
from fairhear.cohorts.gaps.adjustment import Conditions
from fairhear.cohorts.gaps.candidates import Candidate
from fairhear.cohorts.gaps.cohort import Cohort, Totals
from fairhear.cohorts.gaps.describe import rank_correlation
from fairhear.cohorts.verdicts import BETTER, WORSE, Verdict, finest_levels, judge, unclear_blanks
from fairhear.runtime.progress import progress
from fairhear.stats.ratio import (
    Estimate,
    Ratio,
    as_gap,
    compare_rates,
    point_gap,
    within_speaker_ratio,
)


def measure_cohorts(
    evidence: Evidence,
    candidates: Sequence[Candidate],
    conditions: Conditions,
    blanks: pl.DataFrame,
    seed: int,
) -> list[Cohort]:
    """Worst first: by verdict, then by the size of the gap."""
    by_errors = evidence.basis == "wer"
    ratios = _ratios(evidence, candidates, seed)
    verdicts = judge(ratios, [each.family for each in candidates], higher_is_worse=by_errors)

    def turned(errors: Measure) -> dict[int, str]:
        """The findings that would be otherwise with these errors, by the candidate's place."""
        others = _ratios(evidence.with_errors(errors), candidates, seed)
        judged = judge(others, [each.family for each in candidates])
        return {
            place: other.verdict
            for place, (own, other) in enumerate(zip(verdicts, judged, strict=True))
            if own.verdict != other.verdict and {own.verdict, other.verdict} & {WORSE, BETTER}
        }

    capped: dict[int, str] = {}
    if errors := evidence.errors:
        is_blank = evidence.table["id"].is_in(blanks["id"].implode()).to_numpy() & errors.known
        if is_blank.any() and (turning := turned(errors.only(~is_blank))):
            place, other = next(iter(turning.items()))
            name = candidates[place].rule.name
            raise unclear_blanks(blanks, name, verdicts[place].verdict, other)
        if errors.runaways.any():
            capped = turned(errors.with_runaways_capped())
    cohorts = []
    with progress("Measuring cohorts", len(candidates)) as advance:
        for place, measured in enumerate(zip(candidates, ratios, verdicts, strict=True)):
            cohort = _cohort(evidence, *measured, conditions, seed)
            cohorts.append(replace(cohort, verdict_without_runaways=capped.get(place)))
            advance(1)

    def badness(cohort: Cohort) -> tuple[bool, bool, float]:
        gap = (cohort.judged_gap.value or 0) * (1 if by_errors else -1)
        return cohort.verdict == WORSE, cohort.p_value is not None, gap

    return sorted(cohorts, key=badness, reverse=True)


def _ratios(evidence: Evidence, candidates: Sequence[Candidate], seed: int) -> list[Ratio]:
    levels, ratios = finest_levels([candidate.family for candidate in candidates]), []
    with progress("Testing cohorts", len(candidates)) as advance:
        for each, finest in zip(candidates, levels, strict=True):
            counts = evidence.basis == "wer"
            test = partial(compare_rates, seed=seed, finest_p=finest, counts=counts)
            own_test = each.test(evidence, finest) if each.test else None
            ratios.append(evidence.outcome.compare(each.member, each.rule.columns, test, own_test))
            advance(1)
    return ratios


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
