"""A sample of frames to be labelled, in which a small cohort has enough say."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fairhear.arrays import Floats
from fairhear.table import BOTTOM
from fairhear.valuation.frames.labelled import Frames, Points, drawn


@dataclass(frozen=True, eq=False)
class QuerySample:
    """`weights` undo the sampling, and average 1."""

    points: Points
    parts: NDArray[np.int8]
    weights: Floats

    @classmethod
    def draw(cls, frames: Frames, most: int | None, random: np.random.Generator) -> "QuerySample":
        """The cohort gets at least half of the sample, if it has the frames."""
        points, parts = frames.points, frames.parts
        inside = (parts == BOTTOM)[points.row]
        size, members = min(most or len(points), len(points)), int(inside.sum())
        wanted = min(members, max((size + 1) // 2, round(size * members / len(points))))
        weights = np.zeros(len(points))
        for stratum, count in ((inside, wanted), (~inside, size - wanted)):
            if count:
                places = np.flatnonzero(stratum)
                weights[places[drawn(len(places), count, random)]] = len(places) / count
        chosen = np.flatnonzero(weights)
        sample = points if size == len(points) else points[chosen]
        return cls(sample, parts[sample.row], weights[chosen] / weights[chosen].mean())
