"""Checks of options that Python callers and the command line share."""

from collections.abc import Collection, Sequence
from numbers import Integral
from typing import Any

from fairhear.errors import InputError


def check_choice(option: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"{option} {value}: choose one of {', '.join(choices)}.")


def whole_number(option: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{option} {value}: give a whole number, {least} or more.")
    return int(value)


def fraction(option: str, value: str | float, most: float = 1.0, *, zero: bool = False) -> float:
    """A share above 0, or from 0 if `zero`, written like `20%` or `0.2`."""
    text = str(value).strip()
    try:
        share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = -1
    if not (0 < share <= most or (zero and share == 0)):
        raise InputError(
            f"{option} {value}: give a share up to {most:.0%}, written like 20% or 0.2."
        )
    return share


def listed(items: object) -> list[Any]:
    """A repeatable option as a list. A bare string is one item, not letters."""
    if items is None:
        return []
    return list(items) if isinstance(items, Sequence) and not isinstance(items, str) else [items]
