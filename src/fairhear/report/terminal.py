"""What the terminal summaries share."""

import re
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from typing import TYPE_CHECKING

from rich.console import Console

from fairhear.errors import first_few

if TYPE_CHECKING:
    from fairhear.corpus.ledger import Ledger

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

# Set while a summary is gathered for a notebook.
other_console: ContextVar[Console | None] = ContextVar("other_console", default=None)


def plain_console() -> Console:
    """Standard output, where users' text is never read as markup."""
    return other_console.get() or Console(markup=False, emoji=False, highlight=False)


def percent(rate: float | None) -> str:
    return "undefined" if rate is None else f"{rate:.2%}"


def printable(line: str) -> str:
    """A transcript must not be able to move the cursor."""
    return _CONTROL.sub("\ufffd", line)


def print_lines(lines: Iterable[str]) -> None:
    plain_console().print("\n".join(map(printable, lines)), soft_wrap=True)


def ledger_lines(ledger: "Ledger") -> Iterator[str]:
    for (reason,), rows in ledger.rows.group_by("reason", maintain_order=True):
        yield f"Left out {rows.height:,} ({reason}): {first_few(rows['id'], rows.height)}."
