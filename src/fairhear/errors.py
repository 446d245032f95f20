"""The errors that users can fix, and the wording that their messages share."""

import re
from collections.abc import Callable, Collection
from itertools import islice

# With the two marks that make a terminal show text backwards.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202d\u202e]")


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy, and is safe to print.

    `code` is for a program that must tell one cause from another.
    """

    def __init__(self, *args: object, code: str = "bad-input") -> None:
        self.code = code
        super().__init__(*(printable_lines(arg) if isinstance(arg, str) else arg for arg in args))


class ClusterError(OSError):
    """A fault of the cluster during a run. Like a full disk, it is never blamed on the corpus."""


def printable(line: str) -> str:
    """An id or a transcript must not be able to move the cursor."""
    return _CONTROL.sub("\ufffd", line)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.expandtabs().split("\n")))


def first_few(items: Collection[object], show: Callable[[object], str] = str) -> str:
    """Up to five, for a message: `a, b, c, d, e and 7 more`."""
    shown = [printable(show(item)) for item in islice(items, 5)]
    more = f" and {len(items) - len(shown):,} more" if len(items) > len(shown) else ""
    return ", ".join(shown) + more


def counted(number: float, noun: str) -> str:
    """`1 speaker`, `1,200 speakers`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def itemised(items: Collection[object], noun: str) -> str:
    """`2 ids: a, b`."""
    return f"{counted(len(items), noun)}: {first_few(items)}"
