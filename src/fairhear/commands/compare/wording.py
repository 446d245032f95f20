"""A comparison in plain words, the same in the terminal and in the report."""

from collections.abc import Iterator, Sequence

from fairhear.cohorts.gate.gate import PLAIN_RISE
from fairhear.cohorts.gate.outcomes import (
    BLOCKING,
    INCONCLUSIVE,
    NOT_JUDGED,
    WORSE,
    Breach,
    CohortOutcome,
    Outcome,
    Role,
    SystemOutcome,
)
from fairhear.cohorts.terms.rates import TermRates
from fairhear.commands.compare.result import Comparison
from fairhear.errors import counted, first_few
from fairhear.report.figures import change, rate, with_span
from fairhear.stats.contrast import WIDENED
from fairhear.stats.ratio import FEWEST_SPEAKERS, Estimate

_NAMED = 3


def headline(result: Comparison) -> str:
    if len(candidates := result.candidates) == 1:
        return f"Against {result.baseline.name}, {candidates[0].name}: {candidates[0].verdict}."
    passed = sum(each.passed for each in candidates)
    return f"Against {result.baseline.name}, {passed} of {len(candidates)} candidates passed."


def reasons(result: Comparison, system: SystemOutcome) -> list[str]:
    """Why it passed, or each thing that stops it, the gravest first."""
    margin = f"{100 * result.settings['margin']:g}%"
    if not system.overall.speakers:
        return ["Nothing can be shown without knowing who speaks in each row."]
    failing = {
        verdict: [
            _failure(side, margin) for side in gravest(system.gated) if side.verdict == verdict
        ]
        for verdict in (WORSE, INCONCLUSIVE)
    }
    if not system.passed:
        return [*failing[WORSE], *map(_breach, system.over_limit), *failing[INCONCLUSIVE]]
    others = sum(side.role != Role.COHORT for side in system.gated)
    whom = "everyone"
    if any(cohort.bottom.role == Role.COHORT for cohort in system.cohorts):
        whom += " or for any cohort named"
    screened = f", and no harm is shown in {counted(others, 'other group')}" if others else ""
    return [f"Errors are shown not to rise by {margin} for {whom}{screened}."]


def findings(result: Comparison, system: SystemOutcome) -> Iterator[str]:
    found = reasons(result, system)
    yield from found[:_NAMED]
    if len(found) > _NAMED:
        yield f"It is stopped for {counted(len(found) - _NAMED, 'more reason')}."
    yield from gap_findings(system)
    if small := system.not_judged if system.overall.speakers else []:
        names = first_few([side.name for side in gravest(small)])
        yield f"Not judged, for too few or too unlike speakers: {names}."


def gap_findings(system: SystemOutcome) -> Iterator[str]:
    """Of the first cohort named, and of the gaps that are shown to have moved."""
    first = [each for each in system.cohorts[:1] if each.bottom.role == Role.COHORT]
    return _gap_findings(list(dict.fromkeys([*first, *_moved(system)])))


def widened_gaps(system: SystemOutcome) -> Iterator[str]:
    """Of groups besides the first cohort. Lifting one group leaves others further behind."""
    others = [each for each in _moved(system) if each not in system.cohorts[:1]]
    return _gap_findings([each for each in others if each.gap_trend == WIDENED])


def _moved(system: SystemOutcome) -> list[CohortOutcome]:
    moved = [each for each in (*system.cohorts, *system.screened) if each.gap_trend]
    return sorted(moved, key=lambda each: (each.gap_trend != WIDENED, -(each.gap.value or 0)))


def _gap_findings(cohorts: Sequence[CohortOutcome]) -> Iterator[str]:
    for cohort in cohorts[:_NAMED]:
        if cohort.gap.value is not None and cohort.baseline_gap is not None:
            yield _gap_finding(cohort)


def gravest(sides: Sequence[Outcome]) -> list[Outcome]:
    """What blocks a release comes first, then what was named, then the greatest rise."""
    return sorted(
        sides, key=lambda side: (graveness(side), side.role == Role.SCREENED, side.werr.value or 0)
    )


def rows(system: SystemOutcome) -> list[tuple[str, Outcome]]:
    return [(side.name, side) for side in (system.overall, *gravest(system.gated[1:]))]


def graveness(side: Outcome) -> int:
    return (*BLOCKING, side.verdict).index(side.verdict)


def verdict(side: Outcome) -> str:
    """A group that nobody named was only to be screened, and it was."""
    return "screened" if (side.role, side.verdict) == (Role.SCREENED, NOT_JUDGED) else side.verdict


def error_change(side: Outcome) -> Estimate:
    """+0.1 for a tenth more errors: the WERR, turned round."""
    return side.werr.negated()


def terms_by_system(result: Comparison) -> list[tuple[str, TermRates]]:
    return [(system.name, system.overall.terms) for system in result.systems]


def terms_by_cohort(system: SystemOutcome) -> list[tuple[str, TermRates]]:
    sides = [side for side in system.gated[1:] if side.units >= FEWEST_SPEAKERS]
    return [(side.name, side.terms) for side in sides if side.terms.by_kind]


def losses(result: Comparison) -> Iterator[str]:
    sides = {"bottom": "in it", "top": "outside it", "unknown": "unlabelled"}
    for cohort in result.cohorts:
        for side, causes in cohort.left_out.items():
            counts = ", ".join(f"{count:,} ({reason})" for reason, count in causes.items())
            yield f"Left out for {cohort.rule.name}, {sides[side]}: {counts}."


def _failure(side: Outcome, margin: str) -> str:
    who = f"{side.name} ({counted(side.speakers, 'speaker')})" if side.speakers else side.name
    rates = f"WER goes from {rate(side.baseline_wer)} to {rate(side.wer)}"
    if side.verdict == WORSE:
        return f"It is worse for {who}: {rates}."
    if side.role == Role.BY and side.wer > (side.baseline_wer or 0) * (1 + PLAIN_RISE):
        why = f"too few to speak for others, but their own {rates}"
    elif side.werr.value is None:
        why = "the baseline makes no error there"
    elif side.werr.interval is None:
        why = f"it takes {FEWEST_SPEAKERS} {side.counted_in}s to judge, and there are {side.units}"
    else:
        why = f"errors change by {with_span(error_change(side))}, so may rise by {margin}"
    return f"It is inconclusive for {who}: {why}."


def _breach(breach: Breach) -> str:
    if breach.figure == "wer":
        return f"The WER of {breach.name} is {rate(breach.value)}, over {rate(breach.limit)}."
    rise = f"{100 * breach.value:,.1f} points" if breach.value < 100 else "over 10,000 points"
    return f"The gap for {breach.name} grows by {rise}, and the limit is {100 * breach.limit:g}."


def _gap_finding(cohort: CohortOutcome) -> str:
    figures = f"from {change(cohort.baseline_gap)} to {change(cohort.gap.value)}"
    if cohort.gap_trend:
        return f"The gap for {cohort.name} {cohort.gap_trend}, {figures}."
    return f"The gap for {cohort.name} goes {figures}: it is not shown to narrow or widen."
