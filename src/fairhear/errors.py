"""The one error that users can fix, and the wording that its messages share."""

from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """Bad input or usage. The message names the cause and the remedy."""


def first_few(items: Iterable[object], total: int) -> str:
    """Up to five of `total` items, for a message: `a, b, c, d, e and 7 more`."""
    shown = [str(item) for item in islice(items, 5)]
    more = f" and {total - len(shown):,} more" if total > len(shown) else ""
    return ", ".join(shown) + more


def counted(number: int, noun: str) -> str:
    """`1 speaker`, `1,200 speakers`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
