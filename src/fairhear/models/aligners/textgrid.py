"""Praat's TextGrid files, in the long and the short text format."""

import re
from collections import deque
from typing import TypeVar

Interval = tuple[float, float, str]
T = TypeVar("T", str, float)

# To Praat, only quoted texts and free-standing numbers count. The rest is comment.
_TOKEN = re.compile(
    r'"(?P<text>[^"]*(?:""[^"]*)*)"|!.*|\[[^\]"]*\]'
    r"|(?<![\w.])(?P<number>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)"
)


def interval_tiers(content: str) -> dict[str, list[Interval]]:
    """The labelled intervals of each tier. Raises ValueError for anything but a whole TextGrid."""
    tokens: deque[str | float] = deque(
        float(found["number"]) if found["number"] else found["text"].replace('""', '"').strip()
        for found in _TOKEN.finditer(content)
        if found.lastgroup
    )

    def take(kind: type[T]) -> T:
        if not tokens or not isinstance(token := tokens.popleft(), kind):
            raise ValueError(f"expected {'a number' if kind is float else 'text in quotes'}")
        return token

    if not take(str).startswith("ooTextFile") or take(str) != "TextGrid":
        raise ValueError("it is another kind of file")
    _, _, tier_count = take(float), take(float), take(float)
    tiers = {}
    while tokens:
        kind, name, _, _, size = take(str), take(str), take(float), take(float), take(float)
        times = 2 if kind == "IntervalTier" else 1
        entries = []
        # Not by `size`, which files edited by hand get wrong.
        while tokens and isinstance(tokens[0], float):
            entries.append(([take(float) for _ in range(times)], take(str)))
        tier_count -= 1
        if not tokens and (len(entries) < size or tier_count > 0):
            raise ValueError("it is cut off")
        if kind == "IntervalTier":
            tiers[name] = [(start, end, label) for (start, end), label in entries if label]
    return tiers
