"""Each utterance's priority: its place in the order of coverage, for everyone or for a cohort."""

import numpy as np
from numpy.typing import NDArray

from fairhear.runtime.progress import progress
from fairhear.valuation.frames.labelled import Frames, Points
from fairhear.valuation.frames.projection import Projection
from fairhear.valuation.frames.queries import COHORT, Probes, Sides
from fairhear.valuation.priority.coverage import Coverage

# A larger corpus is dealt into parts that are ordered apart, so that time grows only with its size.
_PART_FRAMES = 400_000
# Frames times probes, about 20 seconds on two cores. Few probes would be fitted too closely.
_PAIRS = 12 * 10**9
_FEWEST_PROBES = 4000
# The rest keep a say, because they speak the same sounds and steady the choice.
_COHORT_SAY = 0.75


def priorities(
    frames: Frames,
    sides: Sides,
    values: NDArray[np.float64],
    validation: Probes | None,
    project: Projection,
    seed: int,
    device: str,
) -> NDArray[np.float64]:
    """From 0 to 1 for each row that has frames. `values` are the rows', and add up to about 1."""
    points, random = frames.points, np.random.default_rng([seed, 2])
    count = -(-len(points) // _PART_FRAMES)
    dealt = np.array_split(random.permutation(np.flatnonzero(frames.counts)), count)
    most = max(_FEWEST_PROBES, _PAIRS // len(points))
    found = np.full(len(frames.counts), np.nan)
    with progress("Ordering by coverage", count) as advance:
        for rows in (np.sort(rows) for rows in dealt if len(rows)):
            part = project(points[np.isin(points.row, rows, kind="table")])
            # With one speaker, the corpus's own frames could have no neighbours.
            own = Probes.draw(points, sides, most if np.ptp(points.speakers) else 1, random)
            probes, weights = _pooled(own, validation, most, project, random)
            inputs = np.searchsorted(rows, part.row), frames.seconds[rows], count * values[rows]
            found[rows] = Coverage(part, probes, device).priorities(*inputs, weights)
            advance(1)
    return found


def _pooled(
    own: Probes,
    validation: Probes | None,
    most: int,
    project: Projection,
    random: np.random.Generator,
) -> tuple[Points, NDArray[np.float64]]:
    """Half of the weight is the validation corpus's. Alone, its few voices would be overfitted."""
    points, sides, weights = project(own.points), own.sides, own.weights / len(own.weights)
    if validation:
        chosen = np.sort(random.permutation(len(validation.points))[:most])
        theirs = validation.weights[chosen]
        points = points.joined(project(validation.points[chosen]))
        sides, weights = (
            np.r_[sides, validation.sides[chosen]],
            np.r_[weights, theirs / sum(theirs)],
        )
    inside = sides == COHORT
    share = weights[inside].sum() / weights.sum()
    if 0 < share < 1:
        weights = weights + inside * weights * _COHORT_SAY / (1 - _COHORT_SAY) / share
    return points, weights
