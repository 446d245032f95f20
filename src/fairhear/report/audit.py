"""The terminal summary of `fairhear audit`."""

from pathlib import Path

from rich.table import Table

from fairhear.cohorts.result import Audit
from fairhear.report import wording
from fairhear.report.terminal import ledger_lines, plain_console, print_lines, printable

_MOST_ROWS = 20


def summarise(result: Audit) -> None:
    console = plain_console()
    console.print(wording.headline(result), style="bold", soft_wrap=True)
    print_lines([*(f"  {line}" for line in wording.findings(result)), ""])
    if result.cohorts:
        console.print(_table(result))
    lines = []
    if len(result.cohorts) > _MOST_ROWS:
        lines.append(f"The report has the other {len(result.cohorts) - _MOST_ROWS:,}.")
    lines += ["", " ".join(wording.overall(result)), *ledger_lines(result.ledger), *result.notes]
    lines += [f"Not audited: {name} {why}." for name, why in result.skipped_columns.items()]
    if result.out:
        lines.append(f"Report: {Path(result.out, 'report.html')}")
    print_lines(lines)


def _table(result: Audit) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("cohort", overflow="fold")
    for name in ("speakers", wording.measure(result), "gap", "95% interval"):
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("verdict")
    for cohort in result.cohorts[:_MOST_ROWS]:
        gap = cohort.judged_gap
        table.add_row(
            printable(cohort.name),
            f"{cohort.speakers:,}",
            wording.level(cohort),
            wording.change(gap.value),
            wording.span(gap),
            wording.verdict(cohort),
            style="red" if cohort.verdict == "worse" else None,
        )
    return table
