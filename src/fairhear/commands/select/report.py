"""The terminal summary of `fairhear select`."""

from collections.abc import Iterator

from fairhear.commands.select.result import Selection
from fairhear.errors import counted, printable
from fairhear.report.figures import length, rate
from fairhear.report.terminal import caveats, figure_table, plain_console, print_lines


def summarise(result: Selection) -> None:
    purpose = f", chosen for {result.settings['for']}" if result.settings["for"] else ""
    kept = f"{result.table.height:,} of {counted(result.utterances_before, 'utterance')}"
    hours = f"{length(result.hours)}, {rate(result.hours / result.hours_before)} of the hours"
    print_lines([f"Kept {kept}{purpose}: {hours}."])
    if result.shares:
        table = figure_table("share of the hours", "before", "after")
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
    yield from caveats(result)
    if written := result.written:
        rows = counted(written.utterances, "utterance")
        yield f"Wrote {rows} to {written.out} ({written.format})."
