"""Progress on standard error, with the time left."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

Advance = Callable[[float], None]

_SECONDS_BETWEEN_LOG_LINES = 10.0


@contextmanager
def progress(description: str, total: float) -> Iterator[Advance]:
    """A bar on a terminal and an occasional line in a log. Yields the function that advances it."""
    if not total or not sys.stderr.isatty():
        yield _log_lines(description, total)
        return

    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    console = Console(stderr=True)
    with bars.Progress(
        *columns, console=console, transient=True, refresh_per_second=2, redirect_stdout=False
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


def _log_lines(description: str, total: float) -> Advance:
    started = last_line = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal done, last_line
        done += amount
        now = time.monotonic()
        if now - last_line >= _SECONDS_BETWEEN_LOG_LINES and 0 < done < total:
            last_line = now
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            print(f"{description}: {done / total:.0%}, {left} left", file=sys.stderr)

    return advance
