"""The terminal summary of `fairhear select`."""

from collections.abc import Iterator

from rich.table import Table

from fairhear.commands.select.result import Selection
from fairhear.errors import counted
from fairhear.report.figures import length, rate
from fairhear.report.terminal import ledger_lines, plain_console, print_lines, printable


def summarise(result: Selection) -> None:
    purpose = f", chosen for {result.settings['for']}" if result.settings["for"] else ""
    kept = f"{result.table.height:,} of {counted(result.utterances_before, 'utterance')}"
    hours = f"{length(result.hours)}, {rate(result.hours / result.hours_before)} of the hours"
    print_lines([f"Kept {kept}{purpose}: {hours}."])
    if result.shares:
        table = Table(box=None, pad_edge=False)
        table.add_column("share of the hours", overflow="fold")
        for name in ("before", "after"):
            table.add_column(name, justify="right")
        table.add_column("")
        for share in result.shares:
            mark = "protected" if share.protected else ""
            table.add_row(printable(share.name), rate(share.before), rate(share.after), mark)
        plain_console().print(table)
    if closing := list(_closing(result)):
        print_lines(closing)


def _closing(result: Selection) -> Iterator[str]:
    if not result.shares:
        yield "No column splits the speakers into cohorts, so none was protected. See --cohort."
    for reason, count in result.unvalued.items():
        yield f"{counted(count, 'utterance')} had no value ({reason})."
    yield from ledger_lines(result.ledger)
    yield from result.notes
    if written := result.written:
        rows = counted(written.utterances, "utterance")
        yield f"Wrote {rows} to {written.out} ({written.format})."
