"""The terminal summary of `fairhear rank`. It fits a screen or two, and the report has the rest."""

from collections.abc import Sequence

from rich.table import Table

from fairhear.cohorts.verdicts import BETTER, WORSE
from fairhear.commands.rank import wording
from fairhear.commands.rank.result import Cell, Ranked, Ranking
from fairhear.commands.rank.trends import IMPROVED, WORSENED
from fairhear.errors import counted, printable
from fairhear.report.figures import rate
from fairhear.report.terminal import (
    brief_caveats,
    figure_table,
    plain_console,
    print_lines,
    where_to_look,
)
from fairhear.report.terms import term_table

_MOST_ROWS = 30
_MARKS = {WORSE: "!", WORSENED: "!", BETTER: "*", IMPROVED: "*"}
# Columns of the terminal for a cohort's name and summary, and for a system without and with gaps.
_LEAD, _TREND, _NARROW, _WIDE = 33, 7, 5, 12


def summarise(result: Ranking) -> None:
    console = plain_console()
    console.print(printable(wording.headline(result)), style="bold", soft_wrap=True)
    print_lines([*(f"  {line}" for line in wording.findings(result)), ""])
    systems = wording.columns(result)
    console.print(_systems(systems[:_MOST_ROWS]))
    if result.systems[0].terms.by_kind:
        print_lines([""])
        missed = [(f"{number} {system.name}", system.terms) for number, system in systems]
        console.print(term_table("system", missed[:_MOST_ROWS]))

    (rows, others), lines = wording.rows(result, _MOST_ROWS), [""]
    room = console.width - _LEAD - _TREND * bool(result.trends)
    fitting = max(room // _NARROW, 2)
    if rows:
        # Of releases, the newest matter most.
        part = slice(-fitting, None) if result.trends else slice(fitting)
        with_gaps = len(systems) * _WIDE <= room
        print_lines([""])
        console.print(_cohorts(result, rows, part, with_gaps))
        kinds = " or ".join(dict.fromkeys(f"{row.cohort.counted_in}s" for row in rows[::-1]))
        lines += [
            f"Each system's WER in percent{' and gap' if with_gaps else ''}. "
            "! worse than everyone else, * better, ? in doubt.",
            f"n counts {kinds}; in brackets, too few to judge. gap is over all systems.",
        ]
    unshown = [
        counted(count, noun)
        for noun, count in (("cohort", len(others)), ("system", len(systems) - fitting))
        if count > 0 and rows
    ]
    if unshown:
        lines.append(f"The report has the other {' and '.join(unshown)}.")
    print_lines([*lines, wording.size(result), *brief_caveats(result), *where_to_look(result.out)])


def _systems(systems: Sequence[tuple[int, Ranked]]) -> Table:
    table = figure_table("system", "place", "WER")
    has_worst = any(system.worst_cohort for _, system in systems)
    if has_worst:
        table.add_column("worst cohort", overflow="fold")
        table.add_column("WER", justify="right", no_wrap=True)
        table.add_column("gap ", justify="right", no_wrap=True)
    for number, system in systems:
        cells = [printable(f"{number} {system.name}"), wording.places(system), rate(system.wer)]
        if worst := system.worst_cohort:
            cells += [printable(worst.name), rate(worst.wer), _marked(worst.gap, worst.verdict)]
        table.add_row(*cells)
    return table


def _cohorts(result: Ranking, rows: Sequence[wording.Row], part: slice, with_gaps: bool) -> Table:
    numbers = [f"{number} " for number, _ in wording.columns(result)[part]]
    label, names = wording.short_names(rows)
    trend = ["trend "] if result.trends else []
    table = figure_table(printable(label), "n ", "gap ", *numbers, " best", *trend)
    table.padding = 0
    for row, name in zip(rows, names, strict=True):
        cohort = row.cohort
        cells = [
            printable(name),
            f" {cohort.units:,} " if row.is_judged else f" ({cohort.units:,})",
            " " + _marked(cohort.gap, cohort.verdict),
            *(_cell(cell, with_gaps) for cell in row.cells[part]),
            f"{wording.leader(row, result):<2}",
        ]
        if row.trend:
            cells.append(" " + _marked(row.trend.whole.change.value, row.trend.whole.verdict))
        table.add_row(*cells, style="red" if cohort.verdict == WORSE else None)
    return table


def _cell(cell: Cell, with_gap: bool) -> str:
    wer = "–" if cell.wer is None else f"{100 * cell.wer:.{1 if cell.wer < 0.9995 else 0}f}"
    if with_gap:
        return f" {wer:>4} {_marked(cell.gap, cell.verdict):>6}"
    return f"{wer:>4}{_MARKS.get(cell.verdict, ' ')}"


def _marked(value: float | None, verdict: str) -> str:
    return ("–" if value is None else f"{value:+z,.0%}") + _MARKS.get(verdict, " ")
