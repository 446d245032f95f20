"""Each utterance's priority: its place in the order of coverage, for everyone or for a cohort."""

import numpy as np

from fairhear.arrays import Floats
from fairhear.runtime.progress import progress
from fairhear.table import BOTTOM
from fairhear.valuation.frames.labelled import Frames, Points
from fairhear.valuation.frames.projection import Projection
from fairhear.valuation.frames.queries import QuerySample
from fairhear.valuation.priority.coverage import Coverage

# A larger corpus is dealt into batches that are ordered apart, so that time is linear in its size.
_BATCH_FRAMES = 400_000
# Frames times queries, about 20 seconds on two cores. Few queries would be fitted too closely.
_PAIRS = 12 * 10**9
_FEWEST_QUERIES = 4000
# Everyone else keeps a say, because they speak the same sounds and steady the choice.
_COHORT_SAY = 0.75


def priorities(
    frames: Frames,
    values: Floats,
    validation: QuerySample | None,
    project: Projection,
    seed: int,
    device: str,
) -> Floats:
    """From 0 to 1 for each row that has frames. `values` are the rows', and add up to about 1."""
    points, random = frames.points, np.random.default_rng([seed, 2])
    count = -(-len(points) // _BATCH_FRAMES)
    dealt = np.array_split(random.permutation(np.flatnonzero(frames.counts)), count)
    most = max(_FEWEST_QUERIES, _PAIRS // len(points))
    found = np.full(len(frames.counts), np.nan)
    with progress("Ordering by coverage", count) as advance:
        for rows in (np.sort(rows) for rows in dealt if len(rows)):
            batch = project(points[np.isin(points.row, rows, kind="table")])
            # With one speaker, the corpus's own frames could have no neighbours.
            own = QuerySample.draw(frames, most if np.ptp(points.speakers) else 1, random)
            queries, weights = _pooled(own, validation, most, project, random)
            items, seconds = np.searchsorted(rows, batch.row), frames.seconds[rows]
            coverage = Coverage(batch, queries, device)
            found[rows] = coverage.priorities(items, seconds, count * values[rows], weights)
            advance(1)
    return found


def _pooled(
    own: QuerySample,
    validation: QuerySample | None,
    most: int,
    project: Projection,
    random: np.random.Generator,
) -> tuple[Points, Floats]:
    """Half of the weight is the validation corpus's. Alone, its few voices would be overfitted."""
    points, parts, weights = project(own.points), own.parts, own.weights / len(own.weights)
    if validation:
        chosen = np.sort(random.permutation(len(validation.points))[:most])
        theirs = validation.weights[chosen]
        points = points.joined(project(validation.points[chosen]))
        parts = np.r_[parts, validation.parts[chosen]]
        weights = np.r_[weights, theirs / sum(theirs)]
    inside = parts == BOTTOM
    share = weights[inside].sum() / weights.sum()
    if 0 < share < 1:
        weights = weights + inside * weights * _COHORT_SAY / (1 - _COHORT_SAY) / share
    return points, weights
