"""The proxy's accuracy as data is dropped in several orders, on a scale model of the corpus."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Indices, Mask
from fairhear.runtime.cache import Entry, cache_key, cached_entry
from fairhear.valuation.frames.labelled import Frames, Points
from fairhear.valuation.frames.projection import Projection
from fairhear.valuation.frames.proxy import subset_accuracies, value_points
from fairhear.valuation.priority.coverage import Coverage
from fairhear.version import VERSION

WORST_FIRST, BEST_FIRST, BY_PRIORITY, RANDOM = "worst first", "best first", "by priority", "random"

_RECIPE = 1
_DROPPED = np.array([0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1, 0.05, 0])
_RANDOM_ORDERS = 5
_LEARNT_FRAMES, _VALUING_FRAMES, _SCORED_FRAMES = 30_000, 5000, 4000
_FEWEST_SPEAKERS = 3


@dataclass(frozen=True, eq=False)
class Curves:
    """`table` has `unit`, `order`, `repeat`, `dropped` and `accuracy`."""

    table: pl.DataFrame
    reserved_speakers: int
    frames: int

    def to_dict(self) -> dict[str, Any]:
        lines = self.table.group_by("unit", "order", "repeat", maintain_order=True).all()
        return vars(self) | {"table": lines.to_dicts()}


def removal_curves(
    frames: Frames, validation: Points, project: Projection, k: int, utility: str, seed: int
) -> Curves | None:
    """A fifth of the speakers only score the curves. The others are valued again without them."""
    points, random = frames.points, np.random.default_rng([seed, 4])
    speakers = random.permutation(np.unique(points.speakers))
    reserved = speakers[: -(-len(speakers) // 5)]
    valuing = validation[~np.isin(validation.speakers, reserved)]
    if len(speakers) < _FEWEST_SPEAKERS or not len(valuing):
        return None
    is_reserved = np.isin(points.speakers, reserved)
    scored = np.sort(random.permutation(np.flatnonzero(is_reserved))[:_SCORED_FRAMES])
    rows = random.permutation(np.unique(points.row[~is_reserved]))
    rows = np.sort(rows[np.cumsum(frames.counts[rows]) - frames.counts[rows] < _LEARNT_FRAMES])
    learnt = points[np.isin(points.row, rows)]
    if not np.ptp(learnt.speakers):
        return None

    learnt, queries = project(learnt), project(valuing.sample(_VALUING_FRAMES, random))
    test = project(points[scored])
    digests = [learnt.digest(), queries.digest(), test.digest()]
    key = cache_key("curves", VERSION, _RECIPE, k, utility, seed, digests)
    entry = cached_entry(key, partial(_measure, learnt, queries, test, k, utility, random))
    lines = pl.DataFrame(entry).with_columns(dropped=pl.lit(_DROPPED.tolist()))
    lines = lines.with_columns(pl.col("accuracy").arr.to_list())
    table = lines.explode("dropped", "accuracy").select(pl.exclude("accuracy"), "accuracy")
    return Curves(table, len(reserved), len(learnt))


def _measure(
    learnt: Points,
    valuing: Points,
    scored: Points,
    k: int,
    utility: str,
    random: np.random.Generator,
) -> Entry:
    valuation = value_points(learnt, valuing, k, utility=utility, mode="exact", device="cpu")
    values, coverage = np.nan_to_num(valuation.values), Coverage(learnt, learnt)
    units = {
        "frames": np.arange(len(learnt)),
        "utterances": np.unique(learnt.row, return_inverse=True)[1],
    }
    lines = [
        (unit, order, repeat, _subsets(worth, items))
        for unit, items in units.items()
        for order, repeat, worth in _orders(items, values, coverage, random)
    ]
    unit, order, repeat, subsets = map(np.array, zip(*lines, strict=True))
    accuracy = subset_accuracies(learnt, subsets.reshape(-1, len(learnt)), scored, k)
    return {
        "unit": unit,
        "order": order,
        "repeat": repeat,
        "accuracy": accuracy.reshape(len(unit), -1),
    }


def _orders(
    items: Indices, values: Floats, coverage: Coverage, random: np.random.Generator
) -> Iterator[tuple[str, int, Floats]]:
    """With a number for each item. The lowest are dropped first."""
    sizes, sums = np.bincount(items).astype(float), np.bincount(items, values).astype(float)
    yield WORST_FIRST, 0, sums / sizes
    yield BEST_FIRST, 0, -sums / sizes
    yield BY_PRIORITY, 0, coverage.priorities(items, sizes, sums, np.ones(len(items)))
    yield from ((RANDOM, repeat, random.random(len(sizes))) for repeat in range(_RANDOM_ORDERS))


def _subsets(worth: Floats, items: Indices) -> Mask:
    """The frames that are left, in whole items, for each share dropped."""
    order, sizes = np.argsort(-worth, kind="stable"), np.bincount(items)
    before = np.empty(len(sizes))
    before[order] = np.cumsum(sizes[order]) - sizes[order]
    return np.asarray(before[items] < (1 - _DROPPED[:, None]) * len(items))
