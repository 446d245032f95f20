"""Frames in fewer dimensions."""

from dataclasses import replace

import numpy as np

from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.shapley.approximate.pca import FITTED_ROWS, Reduction
from fairhear.valuation.shapley.arrays import stretches
from fairhear.valuation.shapley.distances import Scaling


class Projection:
    """Frames in the main `dimensions` of `points`, scaled so that no coordinate is far above 1."""

    def __init__(self, points: Points, dimensions: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        sample = points.sample(FITTED_ROWS, random).states
        self._reduce = Reduction(sample, Scaling(sample, sample), dimensions, random)
        self._unit = np.sqrt(np.median(self._reduce(sample)[1])) or np.float32(1)

    def __call__(self, points: Points) -> Points:
        parts = [self._reduce(part)[0] / self._unit for _, part in stretches(points.states)]
        return replace(points, states=np.concatenate(parts))
