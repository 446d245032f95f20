"""The terminal summary of `fairhear audit`."""

from collections.abc import Sequence

from rich.table import Table

from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.verdicts import WORSE
from fairhear.commands.audit import wording
from fairhear.commands.audit.result import Audit
from fairhear.errors import first_few, printable
from fairhear.report.figures import change, span
from fairhear.report.terminal import (
    caveats,
    explore_command,
    figure_table,
    plain_console,
    print_lines,
    report_line,
    where_to_look,
)
from fairhear.report.terms import term_lines, term_table

_MOST_ROWS = 20


def summarise(result: Audit) -> None:
    console = plain_console()
    console.print(wording.headline(result), style="bold", soft_wrap=True)
    print_lines([*(f"  {line}" for line in wording.findings(result)), ""])
    # Without speakers nothing is judged, and the figures are all there is to show.
    judged, lines = result.judged if result.totals.speakers else result.unjudged, []
    if judged:
        console.print(_table(judged[:_MOST_ROWS], wording.measure(result)))
    if len(judged) > _MOST_ROWS:
        lines.append(f"The report has the other {len(judged) - _MOST_ROWS:,}.")
    if result.totals.speakers and (small := result.unjudged):
        names = [f"{cohort.name} ({wording.shortfall(cohort)})" for cohort in small]
        lines.append(f"Too few speakers to judge: {first_few(names)}.")
    if judged and result.terms.by_kind:
        print_lines([*lines, ""])
        rows, lines = [(cohort.name, cohort.terms) for cohort in judged[:_MOST_ROWS]], []
        console.print(term_table("cohort", rows))
    lines += ["", " ".join(wording.overall(result)), *term_lines(result.terms), *caveats(result)]
    lines += [f"Not audited: {name} {why}." for name, why in result.skipped_columns.items()]
    step = result.next_step
    if result.out:
        explores_next = step and step.command == explore_command(result.out)
        lines += [report_line(result.out)] if explores_next else where_to_look(result.out)
    if step:
        lines += ["", f"{step.purpose}:", f"  {step.command}"]
    print_lines(lines)


def _table(cohorts: Sequence[Cohort], measure: str) -> Table:
    table = figure_table("cohort", "speakers", measure, "gap", "95% interval")
    table.add_column("verdict", no_wrap=True)
    for cohort in cohorts:
        gap = cohort.judged_gap
        table.add_row(
            printable(cohort.name),
            f"{cohort.speakers:,}" if cohort.speakers else "–",
            wording.level(cohort),
            change(gap.value),
            span(gap),
            cohort.verdict if cohort.speakers else "–",
            style="red" if cohort.verdict == WORSE else None,
        )
    return table
