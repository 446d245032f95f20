"""What the terminal summaries share."""

import re

from rich.console import Console

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def plain_console() -> Console:
    """Standard output, where users' text is never read as markup."""
    return Console(markup=False, emoji=False, highlight=False)


def percent(rate: float | None) -> str:
    return "undefined" if rate is None else f"{rate:.2%}"


def printable(line: str) -> str:
    """A transcript must not be able to move the cursor."""
    return _CONTROL.sub("\ufffd", line)
