"""The terminal summary of `fairhear study`."""

from collections.abc import Iterator

from fairhear.commands.study.result import Study
from fairhear.errors import counted, printable
from fairhear.report.figures import change, rate, span, with_span
from fairhear.report.terminal import caveats, figure_table, plain_console, print_lines, report_line
from fairhear.stats.ratio import Estimate


def summarise(result: Study) -> None:
    console, comparison = plain_console(), result.comparison
    first = comparison.baseline.cohorts[0]
    console.print(printable(result.title), style="bold", soft_wrap=True)
    sizes = f"{counted(first.bottom.speakers, 'speaker')}, against {first.top.speakers:,}"
    print_lines([f"{first.name} ({sizes}), {counted(len(result.speakers), 'seed')}", ""])
    levels = figure_table(
        "arm", "hours", "cohort's share", "cohort's WER", "everyone else's", "gap"
    )
    changes = figure_table(
        "arm", "gap\nfell by", "cohort's errors\nfell by", "everyone else's\nfell by"
    )
    for system in comparison.systems:
        name, cohort = system.name, system.cohorts[0]
        amounts = f"{result.mean(name, 'hours'):.2f}", rate(result.mean(name, "share"))
        rates = rate(cohort.bottom.wer), rate(cohort.top.wer), change(cohort.gap.value)
        levels.add_row(printable(name), *amounts, *rates)
        if system is not comparison.baseline:
            estimates = cohort.gap_reduction, cohort.bottom.werr, cohort.top.werr
            changes.add_row(printable(name), *map(_with_interval, estimates))
    console.print(levels, "", changes, "")
    print_lines(_closing(result))


def _with_interval(estimate: Estimate) -> str:
    return change(estimate.value) + (f"\n({span(estimate)})" if estimate.interval else "")


def _closing(result: Study) -> Iterator[str]:
    for system in result.comparison.candidates:
        yield from (f"Take care: {line}" for line in system.warnings)
    for system, capped in zip(result.comparison.candidates, result.capped.candidates, strict=True):
        plain, cohort = system.cohorts[0], capped.cohorts[0]
        if (plain.gap.value, plain.baseline_gap) != (cohort.gap.value, cohort.baseline_gap):
            yield (
                f"With runaway outputs capped, {system.name} cuts the gap by "
                f"{with_span(cohort.gap_reduction)} and the cohort's errors by "
                f"{with_span(cohort.bottom.werr)}."
            )
    for system in result.elsewhere.candidates if result.elsewhere else ():
        side = system.overall
        yield (
            f"Elsewhere, {system.name} takes the WER from {rate(side.baseline_wer)} to "
            f"{rate(side.wer)}: errors fall by {with_span(side.werr)}."
        )
    for seed, check in result.teacher_checks.items():
        old, new = check.baseline.cohorts[0], check.teacher.cohorts[0]
        yield (
            f"On the pool, seed {seed}: the teacher's WER is {rate(new.bottom.wer)} in the cohort "
            f"and {rate(new.top.wer)} outside it, against the first arm's {rate(old.bottom.wer)} "
            f"and {rate(old.top.wer)}."
        )
    yield from caveats(result)
    yield "A negative fall is a rise. Intervals are 95%, over speakers and seeds."
    if result.out:
        yield report_line(result.out)
