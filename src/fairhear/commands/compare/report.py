"""The terminal summary of `fairhear compare`. It fits a screen, and the report has the rest."""

from collections.abc import Iterator, Sequence

from rich.table import Table

from fairhear.cohorts.gate.outcomes import BLOCKING, INCONCLUSIVE, WORSE, Outcome
from fairhear.commands.compare import wording
from fairhear.commands.compare.result import Comparison
from fairhear.errors import counted, printable
from fairhear.report.figures import change, rate
from fairhear.report.terminal import (
    brief_caveats,
    figure_table,
    plain_console,
    print_lines,
    where_to_look,
)
from fairhear.report.terms import term_table

_MOST_ROWS = 26
_MARKS = {WORSE: "!", INCONCLUSIVE: "?"}


def summarise(result: Comparison) -> None:
    console, is_one = plain_console(), len(result.candidates) == 1
    console.print(printable(wording.headline(result)), style="bold", soft_wrap=True)
    print_lines([*(f"  {line}" for line in _verdicts(result)), ""])
    rows = _rows(result)
    console.print((_table_of_one if is_one else _table_of_many)(rows[:_MOST_ROWS]))
    if result.baseline.overall.terms.by_kind:
        print_lines([""])
        console.print(term_table("system", wording.terms_by_system(result)))
    lines = (
        [] if is_one else ["WER in percent, before and with each candidate. ! worse, ? in doubt."]
    )
    if len(rows) > _MOST_ROWS:
        lines.append(f"The report has the other {counted(len(rows) - _MOST_ROWS, 'group')}.")
    print_lines(["", *lines, *brief_caveats(result), *where_to_look(result.out)])


def _verdicts(result: Comparison) -> Iterator[str]:
    if len(result.candidates) == 1:
        yield from wording.findings(result, result.candidates[0])
        yield from result.candidates[0].warnings
        return
    for number, system in enumerate(result.candidates, 1):
        why = (
            [*wording.gap_findings(system), ""]
            if system.passed
            else wording.reasons(result, system)
        )
        unsure = " (this turns on runaway outputs)" if system.verdict_without_runaways else ""
        yield f"{number} {system.name}: {system.verdict}{unsure}. {why[0]}".rstrip()


def _rows(result: Comparison) -> list[Sequence[Outcome]]:
    """Each group's outcome with each candidate: what blocks first, then the highest WER.

    Screened groups are shown if they block, or if none was named. Everyone is always in view.
    """
    everyone, *rows = zip(*(system.gated for system in result.candidates), strict=True)
    screened = {cohort.name for cohort in result.baseline.screened if result.baseline.cohorts}
    shown = [
        row
        for row in rows
        if row[0].name not in screened or any(side.verdict in BLOCKING for side in row)
    ]
    shown.sort(key=lambda row: (min(map(wording.graveness, row)), -max(side.wer for side in row)))
    shown.insert(min(len(shown), _MOST_ROWS - 1), everyone)
    return list(shown)


def _table_of_one(rows: Sequence[Sequence[Outcome]]) -> Table:
    table = figure_table("cohort", "speakers", "before", "after", "errors")
    table.add_column("verdict", no_wrap=True)
    for (side,) in rows:
        figures = rate(side.baseline_wer), rate(side.wer), change(wording.error_change(side).value)
        speakers = f"{side.speakers:,}" if side.speakers else "–"
        style = "red" if side.verdict in BLOCKING else None
        table.add_row(printable(side.name), speakers, *figures, wording.verdict(side), style=style)
    return table


def _table_of_many(rows: Sequence[Sequence[Outcome]]) -> Table:
    table = figure_table(
        "cohort", "before", *(f"{number} " for number in range(1, len(rows[0]) + 1))
    )
    table.padding = (0, 1, 0, 0)
    for row in rows:
        after = (f"{100 * side.wer:.1f}{_MARKS.get(side.verdict, ' ')}" for side in row)
        table.add_row(printable(row[0].name), f"{100 * (row[0].baseline_wer or 0):.1f}", *after)
    return table
