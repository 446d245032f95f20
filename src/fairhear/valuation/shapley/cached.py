"""The pipeline's Shapley values: exact or fast, in cached slices, here or on a cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fairhear.options import check_choice
from fairhear.runtime.cache import Entry, cache_key, cached_entry, read_cache, write_cache
from fairhear.runtime.cluster.spread import spread
from fairhear.runtime.progress import progress
from fairhear.runtime.workers import in_turn
from fairhear.valuation.shapley.approximate.agreement import measure_agreement
from fairhear.valuation.shapley.approximate.game import (
    DIMENSIONS,
    ApproximateGame,
    is_sorted_by_player,
)
from fairhear.valuation.shapley.arrays import as_vectors
from fairhear.valuation.shapley.distances import Space
from fairhear.valuation.shapley.exact import ExactGame, Tally
from fairhear.valuation.shapley.memory_maps import digest
from fairhear.valuation.shapley.problem import Agreement, Problem, Valuation
from fairhear.version import VERSION

Item = TypeVar("Item")

_RECIPE = 1
_SLICE_ROWS = 1920
# Ranking a pair costs as much as this many dimensions of the product.
_RANKING_WORK = 250
# About five minutes on two cores.
_MOST_EXACT_WORK = 3 * 10**13
_MOST_EXACT_ROWS = 4_000_000


def shapley_values(
    train_x: ArrayLike,
    train_y: ArrayLike,
    valid_x: ArrayLike,
    valid_y: ArrayLike,
    k: int,
    *,
    mode: str = "auto",
    seed: int = 0,
    device: str = "auto",
    dimensions: int = DIMENSIONS,
    rank: int | None = None,
    **variant: Any,
) -> Valuation:
    """Each training row's value, or each player's. `variant` is any of the keywords of `Problem`.

    `seed`, `dimensions` and `rank` (the players that are ordered exactly for each validation row)
    bear on the fast mode alone, which runs on the CPU.
    """
    train, valid = as_vectors(train_x, "train_x"), as_vectors(valid_x, "valid_x")
    problem = Problem(train_y, valid_y, k, (len(train), len(valid)), **variant)
    if check_choice("mode", mode, ("auto", "exact", "fast")) == "auto":
        by_size = choose_mode(len(train), train.shape[1], len(valid))
        mode = by_size if is_sorted_by_player(problem) else "exact"
    content = VERSION, _RECIPE, digest(train, valid, *problem.contents())
    spans = [range(len(valid))[at : at + _SLICE_ROWS] for at in range(0, len(valid), _SLICE_ROWS)]

    if mode == "exact":
        game = ExactGame(Space(train, valid), problem, device=device)
        work = partial(_tally, game)
        entries = _resumed("Valuing", (*content, device), lambda: work, spans, map(len, spans))
        tallies = (Tally(s.start, s.stop, problem.total, e["sums"], e["votes"]) for s, e in entries)
        return game.valuation(tallies)

    fast = ApproximateGame(train, valid, problem, seed, dimensions, rank)
    key = *content, int(seed), int(dimensions), fast.rank, fast.stride
    sampled = dict(_resumed("Sampling", key, fast.sampling_job, spans, map(len, spans)))
    fast.tabulate(sampled.pop(span) for span in spans)
    shards = fast.shards()
    sizes = (len(shard.vectors) for shard in shards)
    valuation = fast.valuation(_resumed("Valuing", (*key, "fast"), fast.valuing_job, shards, sizes))

    def measure() -> Entry:
        found = measure_agreement(train, valid, problem, seed, dimensions, fast.rank, fast.stride)
        return {name: np.array(value) for name, value in vars(found).items() if value is not None}

    entry = cached_entry(cache_key("agreement", *key), measure)
    agreement = Agreement(**{name: value.item() for name, value in entry.items()})
    return replace(valuation, mode=mode, agreement=agreement)


def choose_mode(size: int, dimensions: int, valid_rows: int) -> str:
    """By the sizes alone, so that every machine gives the same values."""
    work = size * valid_rows * (dimensions + _RANKING_WORK)
    return "exact" if work <= _MOST_EXACT_WORK and size <= _MOST_EXACT_ROWS else "fast"


def _resumed(
    description: str,
    key: tuple[object, ...],
    prepare: Callable[[], Callable[[Item], Entry]],
    items: Sequence[Item],
    sizes: Iterable[int],
) -> Iterator[tuple[Item, Entry]]:
    """Each item with its entry, in any order: from the cache, or else worked out and stored."""
    missing = {}
    for index, size in enumerate(sizes):
        name = cache_key("shapley", description, *key, index, size)
        if (entry := read_cache(name)) is None:
            missing[index] = name, size
        else:
            yield items[index], entry
    if not missing:
        return
    work, tasks = partial(_numbered, prepare()), [(index, items[index]) for index in missing]
    with progress(description, sum(size for _, size in missing.values())) as advance:
        for index, entry in spread(lambda: nullcontext(work), tasks, in_turn):
            name, size = missing[index]
            write_cache(name, entry)
            advance(size)
            yield items[index], entry


def _numbered(work: Callable[[Item], Entry], task: tuple[int, Item]) -> tuple[int, Entry]:
    return task[0], work(task[1])


def _tally(game: ExactGame, span: range) -> Entry:
    tally = game.tally(span.start, span.stop)
    return {"sums": tally.sums, "votes": tally.votes}
