"""What the terminal summaries share."""

from rich.console import Console


def plain_console() -> Console:
    """Standard output, where users' text is never read as markup."""
    return Console(markup=False, emoji=False, highlight=False)
