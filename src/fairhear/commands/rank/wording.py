"""A ranking in plain words, the same in the terminal and in the report."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.verdicts import TOO_FEW, WORSE
from fairhear.commands.rank.order import Leader
from fairhear.commands.rank.result import Cell, Ranked, Ranking
from fairhear.commands.rank.trends import WORSENED, Trend
from fairhear.errors import counted, first_few
from fairhear.report.figures import change, rate, with_span
from fairhear.stats.contrast import WIDENED

_NAMED = 3
_MOSTLY_RUNAWAYS = 0.25


@dataclass(frozen=True)
class Row:
    """One cohort, with a cell for each system in the order of `columns`."""

    cohort: Cohort
    cells: tuple[Cell, ...]
    leader: Leader
    trend: Trend | None

    @property
    def is_judged(self) -> bool:
        return self.cohort.verdict != TOO_FEW


def columns(result: Ranking) -> list[tuple[int, Ranked]]:
    """Each system with its number: best first, or releases oldest first."""
    systems = list(result.systems)
    if result.trends:
        systems.sort(key=lambda system: result.settings["systems"].index(system.name))
    return list(enumerate(systems, 1))


def rows(result: Ranking, most: int) -> tuple[list[Row], list[Row]]:
    """Those to show, and the others. Judged cohorts come first, then each column by its gaps.

    Where not all fit, short columns win, and then the cohorts with the most errors to spare.
    """
    systems = [system for _, system in columns(result)]
    trends = {trend.name: trend for trend in (result.trends or ())[1:]}
    every = [
        Row(cohort, tuple(each.cohorts[at] for each in systems), leader, trends.get(cohort.name))
        for at, (cohort, leader) in enumerate(zip(result.shared, result.best, strict=True))
    ]
    sizes = Counter(tuple(row.cohort.rule.columns) for row in every)

    def priority(at: int) -> tuple[bool, bool, int, float]:
        cohort = every[at].cohort
        excess = ((cohort.wer or 0) - (cohort.rest.wer or 0)) * (cohort.totals.words or 0)
        size = sizes[tuple(cohort.rule.columns)]
        return cohort.verdict != WORSE, not every[at].is_judged, size, -excess

    shown = set(sorted(range(len(every)), key=priority)[:most])
    order = sorted(range(len(every)), key=lambda at: priority(at)[:3])
    return [every[at] for at in order if at in shown], [
        every[at] for at in order if at not in shown
    ]


def headline(result: Ranking) -> str:
    best, count = result.systems[0], len(result.systems)
    lowest = f"{best.name} has the lowest WER of {count} systems, {rate(best.wer)}"
    if all(pair.p_value is None for pair in result.pairs):
        lack = (
            "There are too few speakers or recordings" if result.speakers else "It takes speakers"
        )
        return f"{lowest}. {lack} to tell any apart."
    if not best.tied_with:
        return f"{best.name} is the best of {count} systems, with a WER of {rate(best.wer)}."
    tied = "any other" if len(best.tied_with) == count - 1 > 1 else first_few(best.tied_with)
    return f"{lowest}, but is not shown to be better than {tied}."


def findings(result: Ranking) -> Iterator[str]:
    in_all = result.worse_in_all
    if in_all:
        yield f"Every system does worse for {_gaps(in_all)}."
    if some := [each for each in result.shared if each.verdict == WORSE and each not in in_all]:
        yield f"Taken together, the systems do worse for {_gaps(some)}."
    shared = {cohort.name for cohort in in_all}
    own = [
        (cell, system.name)
        for system in result.systems
        for cell in system.cohorts
        if cell.verdict == WORSE and cell.name not in shared
    ]
    own.sort(key=lambda each: -(each[0].gap or 0))
    for cell, name in own[:_NAMED]:
        yield f"{name} does worse for {cell.name}: {with_span(cell.wer_gap)}."
    if not (in_all or some or own):
        yield _no_gaps(result)
    yield from list(_other_leaders(result))[:_NAMED]
    yield from list(_trend_findings(result))[: 1 + _NAMED]
    turning = [
        f"{each.name} over all systems" for each in result.shared if each.verdict_without_runaways
    ]
    for system in result.systems:
        turning += [
            f"{c.name} with {system.name}" for c in system.cohorts if c.verdict_without_runaways
        ]
    if looping := [each for each in result.systems if each.runaway_share > _MOSTLY_RUNAWAYS]:
        shares = first_few([f"{each.name} ({each.runaway_share:.0%})" for each in looping])
        yield f"Runaway outputs, far longer than the speech, make many of the errors of {shares}."
    if turning:
        yield f"These verdicts turn on a few runaway outputs: {first_few(turning)}."


def short_names(shown: Sequence[Row]) -> tuple[str, list[str]]:
    """A heading and each cohort's name. Where all are of one column, its name stands once."""
    names = [row.cohort.name for row in shown]
    column = names[0].partition("=")[0]
    if all(r.cohort.source == "label" and not r.cohort.rule.is_personal for r in shown) and all(
        name.startswith(f"{column}=") for name in names
    ):
        return column, [name.removeprefix(f"{column}=") for name in names]
    return "cohort", names


def places(system: Ranked) -> str:
    first, last = system.rank_range
    return f"{first}" if first == last else f"{first}–{last}"


def leader(row: Row, result: Ranking) -> str:
    """Its number, with a question mark unless it is shown to be ahead of all others."""
    numbers = {system.name: number for number, system in columns(result)}
    if row.leader.system is None:
        return "–"
    return f"{numbers[row.leader.system]}{'?' if row.leader.tied_with else ''}"


def size(result: Ranking) -> str:
    who = f" from {counted(result.speakers, 'speaker')}" if result.speakers else ""
    by = "" if result.unit == "word" else f", by {result.unit}"
    return f"Each was scored on {counted(result.utterances, 'utterance')}{who}{by}."


def _gaps(cohorts: list[Cohort]) -> str:
    return first_few([f"{cohort.name} ({change(cohort.gap)})" for cohort in cohorts])


def _no_gaps(result: Ranking) -> str:
    if not result.shared:
        return "No cohorts were compared. Name a column with --by."
    if judged := sum(cohort.verdict != TOO_FEW for cohort in result.shared):
        best = result.systems[0]
        worst = best.worst_cohort
        return (
            f"No cohort is shown to be worse served, of {judged:,} with enough speakers. That is "
            "no proof of equality"
            + (
                f": with {best.name}, {worst.name} has a gap of {with_span(worst.wer_gap)}."
                if worst and worst.gap is not None
                else "."
            )
        )
    if not any(cohort.rest.wer is not None for cohort in result.shared):
        return "No cohort has anyone else to be compared with. Name another column with --by."
    return "There are too few speakers or recordings to judge any cohort."


def _other_leaders(result: Ranking) -> Iterator[str]:
    best = result.systems[0]
    for at, each in enumerate(result.best):
        if each.system not in (None, best.name) and best.name not in each.tied_with:
            ours = next(s.cohorts[at] for s in result.systems if s.name == each.system)
            yield (
                f"For {each.cohort}, {each.system} is better than {best.name}: "
                f"{rate(ours.wer)} against {rate(best.cohorts[at].wer)}."
            )


def _trend_findings(result: Ranking) -> Iterator[str]:
    if not result.trends:
        return
    whole = result.trends[0].whole
    yield (
        f"From {whole.before} to {whole.after}, errors changed by {with_span(whole.change)}: "
        f"{whole.verdict}."
    )
    for trend in result.trends:
        for step in dict.fromkeys([*reversed(trend.steps), trend.whole]):
            if step.verdict == WORSENED and step != whole:
                yield (
                    f"For {trend.name}, errors rose by {with_span(step.change)} from "
                    f"{step.before} to {step.after}."
                )
    if widened := [trend.name for trend in result.trends if trend.gap_trend == WIDENED]:
        yield f"The gap widened for {first_few(widened)}."
