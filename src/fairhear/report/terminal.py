"""What the terminal summaries share."""

import shlex
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from fairhear.errors import first_few, printable, printable_lines
from fairhear.ledger import Ledger
from fairhear.options import path_argument
from fairhear.result import Result

_MOST_NOTES = 4
# Set while a summary is gathered for a notebook.
other_console: ContextVar[Console | None] = ContextVar("other_console", default=None)


class _SafeConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        """Every string comes through here: lines, titles, headers and cells."""
        return super().render_str(printable_lines(text), **options)


def plain_console() -> Console:
    """Standard output, where users' text is never read as markup or as a terminal's commands."""
    return other_console.get() or _SafeConsole(markup=False, emoji=False, highlight=False)


def percent(rate: float | None) -> str:
    return "undefined" if rate is None else f"{rate:.2%}"


def print_lines(lines: Iterable[str]) -> None:
    plain_console().print("\n".join(map(printable, lines)), soft_wrap=True)


def ledger_lines(ledger: Ledger) -> Iterator[str]:
    for (reason,), rows in ledger.rows.group_by("reason", maintain_order=True):
        yield f"Left out {rows.height:,} ({reason}): {first_few(rows['id'])}."


def caveats(result: Result) -> list[str]:
    """What a summary ends with: the rows left out, and then the notes."""
    return [*ledger_lines(result.ledger), *result.notes]


def brief_caveats(result: Result) -> list[str]:
    """For a summary that must fit a screen, and has a report behind it."""
    lines = caveats(result)
    if len(lines) > _MOST_NOTES + 1:
        lines[_MOST_NOTES:] = [f"The report has {len(lines) - _MOST_NOTES} more notes."]
    return lines


def where_to_look(out: str | None) -> list[str]:
    if not out:
        return ["--out writes a report."]
    return [f"To look and listen: {explore_command(out)}", report_line(out)]


def report_line(out: str) -> str:
    return f"Report: {Path(out, 'report.html')}"


def explore_command(out: str) -> str:
    return shlex.join(["fairhear", "explore", path_argument(out)])


def figure_table(label: str, *figures: str) -> Table:
    """A column of names, which may wrap, and then columns of figures."""
    table = Table(box=None, pad_edge=False)
    table.add_column(label, overflow="fold")
    for name in figures:
        table.add_column(name, justify="right", no_wrap=True)
    return table
