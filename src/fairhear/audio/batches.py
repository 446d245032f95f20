"""Grouping clips of like length, so that a model works on several at once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Batching:
    """The most that is handed over at once. A single clip goes however long it is."""

    clips: int = 1
    seconds: float = math.inf
    threads: int | None = None
    """Batches in hand at once. None is one for each core."""

    def split(self, seconds: Sequence[float], threads: int = 1) -> Iterator[range]:
        """Runs of neighbours among clips of these lengths, in equal shares for `threads`."""
        loads = [min(1.0, max(1 / self.clips, each / self.seconds)) for each in seconds]
        # Sums of fractions such as 1/10 are not exact.
        total, slack = sum(loads), 1e-9
        share = total / (threads * max(1, math.ceil(total / threads - slack)))
        first, load = 0, 0.0
        for place, each in enumerate(loads):
            if place > first and (load + each > 1 + slack or load >= share - slack):
                yield range(first, place)
                first, load = place, 0.0
            load += each
        if loads:
            yield range(first, len(loads))
