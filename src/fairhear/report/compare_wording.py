"""A comparison in plain words, the same in the terminal and in the report."""

from collections.abc import Iterator

from fairhear.errors import counted
from fairhear.mitigation.comparison import PASSED, WORSE, Comparison, Outcome, SystemOutcome
from fairhear.report.wording import change, rate, span
from fairhear.stats.ratio import FEWEST_SPEAKERS, Estimate

_NAMED_SIDES = 4


def headline(result: Comparison) -> str:
    verdicts = ", ".join(f"{each.name}: {each.verdict}" for each in result.candidates)
    return f"Against {result.baseline.name}, {verdicts}."


def findings(result: Comparison) -> Iterator[str]:
    margin = f"{100 * result.settings['margin']:g}%"
    for system in result.candidates:
        if system.passed:
            whom = "in every cohort" if system.cohorts else "overall"
            yield f"{system.name} is shown to be no more than {margin} behind {whom}."
        failing = [side for side in system.gated if side.verdict != PASSED]
        failing.sort(key=lambda side: side.verdict != WORSE)
        yield from (_failure(system, side, margin) for side in failing[:_NAMED_SIDES])
        if len(failing) > _NAMED_SIDES:
            yield f"{system.name} does not pass for {len(failing) - _NAMED_SIDES:,} more."
        if system.cohorts:
            yield from _gap_finding(result.baseline, system)


def with_span(estimate: Estimate) -> str:
    return change(estimate.value) + (f" ({span(estimate)})" if estimate.interval else "")


def losses(result: Comparison) -> Iterator[str]:
    for cohort in result.cohorts:
        for side, reasons in cohort.left_out.items():
            counts = ", ".join(f"{count:,} ({reason})" for reason, count in reasons.items())
            yield f"Left out for {cohort.rule.name}, {side}: {counts}."
        if cohort.unknown_speakers:
            unknown = counted(cohort.unknown_speakers, "speaker")
            yield f"In neither {cohort.rule.name} nor its rest: {unknown}."


def _failure(system: SystemOutcome, side: Outcome, margin: str) -> str:
    who = f"{side.name} ({counted(side.speakers, 'speaker')})"
    if side.verdict == WORSE and side.werr.value is None:
        return f"{system.name} is worse for {who}: a WER of {rate(side.wer)}, against no errors."
    if side.verdict == WORSE:
        return f"{system.name} is worse for {who}: its WERR is {with_span(side.werr)}."
    if side.werr.value is None:
        why = "the baseline makes no error there, so there is no WERR"
    elif side.werr.interval is None:
        why = f"it takes {FEWEST_SPEAKERS} speakers to judge"
    elif (side.werr.interval[1] or 0) < 0:
        why = f"among so many cohorts, one WERR of {with_span(side.werr)} may be chance"
    else:
        why = f"a WERR of {with_span(side.werr)} does not rule out a loss of {margin}"
    return f"{system.name} is inconclusive for {who}: {why}."


def _gap_finding(baseline: SystemOutcome, system: SystemOutcome) -> Iterator[str]:
    old, new = baseline.cohorts[0], system.cohorts[0]
    if new.gap_change.value is not None:
        low, high = new.gap_change.interval or (0, 0)
        is_shown = low > 0 or (high is not None and high < 0)
        yield (
            f"With {system.name}, the gap for {new.name} goes from {change(old.gap.value)} to "
            f"{change(new.gap.value)}{'' if is_shown else ', which is not shown to be a change'}."
        )
