"""The terminal summary of `fairhear fix`."""

import shlex

from fairhear.commands.compare.wording import error_change, verdict
from fairhear.commands.fix import wording
from fairhear.commands.fix.result import Fix
from fairhear.errors import printable
from fairhear.report.figures import rate, with_span
from fairhear.report.terminal import (
    caveats,
    figure_table,
    plain_console,
    print_lines,
    where_to_look,
)


def summarise(result: Fix) -> None:
    console = plain_console()
    console.print(printable(wording.headline(result)), style="bold", soft_wrap=True)
    table = figure_table("", "speakers", "before", "after", "errors", "verdict")
    for name, side in wording.rows(result):
        figures = rate(side.baseline_wer), rate(side.wer), with_span(error_change(side))
        table.add_row(printable(name), f"{side.speakers:,}", *figures, verdict(side))
    console.print("", table, "")
    lines = [*wording.findings(result), *wording.method(result), *caveats(result)]
    for title, notes in (("Not checked:", result.not_checked), ("To try:", result.to_try)):
        lines += [title, *(f"  {note}" for note in notes)] if notes else []
    use = "Use it with" if result.passed else "Do not ship it. To look into it, use"
    print_lines([*lines, f"{use} --model {shlex.quote(result.model)}", *where_to_look(result.out)])
