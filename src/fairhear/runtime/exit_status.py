"""How the process ends. A pipeline acts on 0 and 1, so only a finished command may give them."""

import os
import signal
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from threading import Event

from fairhear.errors import InputError, printable_lines

NOT_PASSED = 1
BAD_INPUT = 2
CRASHED = 70  # EX_SOFTWARE in sysexits.h
# As a shell reports SIGINT and SIGPIPE.
INTERRUPTED = 130
PIPE_CLOSED = 141


def exit_status(command: Callable[[], object]) -> int:
    """Run the command line, and say on standard error what stopped it."""
    interrupted = _watch_for_interrupt()
    try:
        status = _own_status(command)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        status = PIPE_CLOSED
    except (InputError, OSError) as error:
        _discard_output()
        status = refuse(error)
    except BaseException:  # A panic in Polars is not an Exception.
        _complain(f"{traceback.format_exc()}fairhear: the command crashed, and has no result.")
        status = CRASHED
    return INTERRUPTED if interrupted.is_set() else status


def refuse(error: InputError | OSError) -> int:
    """For what the user can mend, a full disk included: the message, and no traceback."""
    _complain(f"fairhear: {error}")
    return BAD_INPUT


def _own_status(command: Callable[[], object]) -> int:
    status = 0
    try:
        command()
    except SystemExit as stop:
        # Typer and Rich both answer a closed pipe with status 1.
        if stop.code == NOT_PASSED and isinstance(stop.__context__, BrokenPipeError):
            raise stop.__context__ from None
        status = int(stop.code or 0)
    print(end="", flush=True)
    return status


def _watch_for_interrupt() -> Event:
    """A decoder that calls back into Python swallows KeyboardInterrupt, and the work goes on."""
    interrupted = Event()

    def interrupt(*_: object) -> None:
        interrupted.set()
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, interrupt)
    return interrupted


def _discard_output() -> None:
    """Python would try again at exit to write what it could not, and print that failure."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _complain(message: str) -> None:
    with suppress(OSError):
        print(printable_lines(message), file=sys.stderr)
