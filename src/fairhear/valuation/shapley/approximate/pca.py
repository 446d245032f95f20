"""Fewer dimensions, by principal components."""

import numpy as np

from fairhear.arrays import AnyArray, Floats32
from fairhear.runtime.workers import single_threaded
from fairhear.valuation.shapley.distances import Scaling
from fairhear.valuation.shapley.memory_maps import gather

FITTED_ROWS = 10_000
# 1 suits distant pairs. The leftovers of near ones point partly the same way.
_LEFTOVER_WEIGHT = 0.75


class PrincipalComponents:
    """Vectors in rough units, with at most `dimensions` coordinates."""

    def __init__(
        self, train: AnyArray, scaling: Scaling, dimensions: int, random: np.random.Generator
    ) -> None:
        self._scaling = scaling
        self.is_lossy = dimensions < scaling.dimensions
        if self.is_lossy:
            rows = random.choice(len(train), min(len(train), FITTED_ROWS), replace=False)
            sample, norms = scaling.centred(gather(train, rows))
            # An outlier would take a component for itself, and move the mean.
            sample = sample[norms <= 100 * np.median(norms)].astype(np.float64)
            mean = sample.mean(axis=0)
            sample -= mean
            with single_threaded():
                components = np.linalg.eigh(sample.T @ sample)[1][:, -dimensions:]
            self._mean, self._components = mean.astype(np.float32), components.astype(np.float32)

    def __call__(self, vectors: AnyArray) -> tuple[Floats32, Floats32]:
        """The coordinates, and squared norms that still count what was left out.

        Two leftovers are nearly at right angles, so only their lengths matter to a distance.
        """
        centred, norms = self._scaling.centred(vectors)
        if not self.is_lossy:
            return centred, norms.astype(np.float32)
        centred -= self._mean
        coordinates = centred @ self._components
        whole, kept = (np.einsum("ij,ij->i", each, each) for each in (centred, coordinates))
        return coordinates, kept + _LEFTOVER_WEIGHT * (whole - kept)
