"""The terminal summary of `fairhear compare`."""

from pathlib import Path

from rich.table import Table

from fairhear.errors import counted
from fairhear.mitigation.comparison import BASELINE, Comparison, Outcome
from fairhear.report import compare_wording as wording
from fairhear.report.terminal import ledger_lines, plain_console, print_lines, printable
from fairhear.report.wording import change, rate, span
from fairhear.stats.ratio import Estimate


def summarise(result: Comparison) -> None:
    console = plain_console()
    console.print(printable(wording.headline(result)), style="bold", soft_wrap=True)
    warnings = [f"Take care: {line}" for system in result.candidates for line in system.warnings]
    print_lines([*(f"  {line}" for line in (*wording.findings(result), *warnings)), ""])
    for number, cohort in enumerate(result.baseline.cohorts):
        sizes = f"{counted(cohort.bottom.speakers, 'speaker')}, against {cohort.top.speakers:,}"
        print_lines([f"{cohort.name} ({sizes})"])
        console.print(_cohort_table(result, number), "")
    overall = _table("WER", "WERR")
    for system in result.systems:
        overall.add_row(printable(system.name), rate(system.overall.wer), _werr(system.overall))
    speakers = counted(result.baseline.overall.speakers, "speaker")
    print_lines([f"Everyone ({speakers}, {counted(result.utterances, 'utterance')})"])
    console.print(overall, "")
    lines = [*ledger_lines(result.ledger), *wording.losses(result), *result.notes]
    report = (
        f"Report: {Path(result.out, 'report.html')}" if result.out else "--out writes a report."
    )
    print_lines([*lines, "A positive WERR is better. Intervals are 95%, over speakers.", report])


def _cohort_table(result: Comparison, number: int) -> Table:
    table = _table("gap", "bottom WERR", "top WERR")
    for system in result.systems:
        cohort = system.cohorts[number]
        cells = _stacked(cohort.gap), _werr(cohort.bottom), _werr(cohort.top)
        table.add_row(printable(system.name), *cells)
    return table


def _table(*figures: str) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column("system", overflow="fold")
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    return table


def _werr(side: Outcome) -> str:
    return "" if side.verdict == BASELINE else _stacked(side.werr)


def _stacked(estimate: Estimate) -> str:
    return change(estimate.value) + (f"\n({span(estimate)})" if estimate.interval else "")
