"""A linear classifier of the corpus's own frames, and how far it disagrees with each label.

It has seen the corpus's accents, and is too simple to have learnt any single wrong label.
"""

from dataclasses import dataclass

import numpy as np

from fairhear.arrays import Floats32, Ints32
from fairhear.valuation.frames.labelled import Points
from fairhear.valuation.frames.projection import Projection

_DIMENSIONS = 256
_FITTED_FRAMES = 200_000
_SCORES_AT_ONCE = 2**21
# An aligner's boundaries may be this far out.
_TOLERANCE_SECONDS = 0.04


@dataclass(frozen=True, eq=False)
class Predictions:
    """For each frame. `margin` is how far its label trails `choice`, in units of the usual lead of
    a first choice over a second. `uncertainty` is of the choice, and needs no label.
    """

    margin: Floats32
    uncertainty: Floats32
    choice: Ints32


def classify_frames(points: Points, step: float, seed: int) -> Predictions:
    project = Projection(points, _DIMENSIONS, seed)
    sample = project(points.sample(_FITTED_FRAMES, np.random.default_rng([seed, 5])))
    weights, offsets = _discriminant(sample, max(int(points.labels.max()) + 1, 2))
    reach, size = round(_TOLERANCE_SECONDS / step), max(_SCORES_AT_ONCE // len(offsets), 1)
    margin, uncertainty, lead = np.empty((3, len(points)), np.float32)
    choice = np.empty(len(points), np.int32)
    for start in range(0, len(points), size):
        places = np.arange(start, min(start + size, len(points)))
        scores = project(points[places]).states @ weights + offsets
        choice[places] = scores.argmax(axis=1)
        scores -= scores.max(axis=1, keepdims=True)
        near = np.clip(places[:, None] + np.arange(-reach, reach + 1), 0, len(points) - 1)
        near = np.where(points.row[near] == points.row[places, None], near, places[:, None])
        margin[places] = -np.take_along_axis(scores, points.labels[near], 1).max(axis=1)
        uncertainty[places] = 1 - 1 / np.exp(scores).sum(axis=1)
        lead[places] = -np.partition(scores, -2, axis=1)[:, -2]
    return Predictions(margin / (np.median(lead) or 1), uncertainty, choice)


def _discriminant(sample: Points, classes: int) -> tuple[Floats32, Floats32]:
    """Gaussians with one covariance. A label that the sample lacks keeps a faint prior."""
    from scipy.sparse import csr_array

    counts, size = np.bincount(sample.labels, minlength=classes), len(sample)
    members = csr_array(
        (np.ones(size, np.float32), (sample.labels, np.arange(size))), shape=(classes, size)
    )
    means = members @ sample.states / np.maximum(counts, 1).astype(np.float32)[:, None]
    residuals = sample.states - means[sample.labels]
    covariance = (residuals.T @ residuals).astype(np.float64) / size
    # More shrinkage where frames are few, or the classifier could learn them by heart.
    ridge = (1e-4 + len(covariance) / size) * (np.trace(covariance) / len(covariance) or 1)
    weights = np.linalg.solve(covariance + ridge * np.eye(len(covariance)), means.T)
    offsets = np.log(counts + 1e-3) - (means * weights.T).sum(axis=1) / 2
    return weights.astype(np.float32), offsets.astype(np.float32)
