"""Frames in fewer dimensions: principal components, and a map by t-SNE."""

from dataclasses import replace

import numpy as np
import polars as pl

from fairhear.runtime.cache import Entry, cache_key, cached_entry
from fairhear.valuation.frames.labelled import Numbering, Points
from fairhear.valuation.shapley.approximate.pca import FITTED_ROWS, PrincipalComponents
from fairhear.valuation.shapley.distances import Scaling
from fairhear.valuation.shapley.memory_maps import stretches

_RECIPE = 1
_MAPPED_FRAMES = 1500
_PERPLEXITY = 30


class Projection:
    """Frames in the main `dimensions` of `points`, scaled so that no coordinate is far above 1."""

    def __init__(self, points: Points, dimensions: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        sample = points.sample(FITTED_ROWS, random).states
        self._reduce = PrincipalComponents(sample, Scaling(sample, sample), dimensions, random)
        self._unit = np.sqrt(np.median(self._reduce(sample)[1])) or np.float32(1)

    def __call__(self, points: Points) -> Points:
        parts = [self._reduce(part)[0] / self._unit for _, part in stretches(points.states)]
        return replace(points, states=np.concatenate(parts))


def frame_map(
    points: Points, project: Projection, labels: Numbering, seed: int
) -> pl.DataFrame | None:
    """`x`, `y` and `label` of a sample, by t-SNE. None if there is too little to map."""
    sample = project(points.sample(_MAPPED_FRAMES, np.random.default_rng([seed, 3])))
    if len(np.unique(sample.states, axis=0)) <= _PERPLEXITY:
        return None

    def embed() -> Entry:
        from sklearn.manifold import TSNE

        start = "pca" if sample.states.shape[1] > 1 else "random"
        model = TSNE(perplexity=_PERPLEXITY, max_iter=500, init=start, random_state=seed % 2**32)
        return {"places": model.fit_transform(sample.states)}

    x, y = cached_entry(cache_key("map", _RECIPE, sample.digest(), seed), embed)["places"].T
    return pl.DataFrame({"x": x, "y": y, "label": labels.names(sample.labels)})
