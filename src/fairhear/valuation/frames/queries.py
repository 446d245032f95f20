"""A sample of frames to be labelled, in which a small cohort has enough say."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairhear.valuation.frames.labelled import Points, drawn

REST, COHORT, UNKNOWN = 0, 1, 2

Sides = NDArray[np.int8]
"""REST, COHORT or UNKNOWN for each utterance."""


@dataclass(frozen=True, eq=False)
class Probes:
    """`weights` undo the sampling, and average 1."""

    points: Points
    sides: Sides
    weights: NDArray[np.float64]

    @classmethod
    def draw(
        cls, points: Points, sides: Sides, most: int | None, random: np.random.Generator
    ) -> "Probes":
        """The cohort gets at least half of the sample, if it has the frames."""
        inside = (sides == COHORT)[points.row]
        size, members = min(most or len(points), len(points)), int(inside.sum())
        wanted = min(members, max((size + 1) // 2, round(size * members / len(points))))
        weights = np.zeros(len(points))
        for side, count in ((inside, wanted), (~inside, size - wanted)):
            if count:
                places = np.flatnonzero(side)
                weights[places[drawn(len(places), count, random)]] = len(places) / count
        chosen = np.flatnonzero(weights)
        sample = points if size == len(points) else points[chosen]
        return cls(sample, sides[sample.row], weights[chosen] / weights[chosen].mean())
