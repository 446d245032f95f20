"""Approximate KNN-Shapley values in one pass over the training rows, however many there are.

Each validation row's nearest players, its head, are measured and played exactly. Every other
player takes the mean value of its distance's bin, from a table that a sample fills first.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from fairhear.arrays import AnyArray, Indices
from fairhear.errors import InputError
from fairhear.options import whole_number
from fairhear.runtime.cache import Entry
from fairhear.runtime.workers import single_threaded
from fairhear.valuation.shapley.approximate import bins
from fairhear.valuation.shapley.approximate.bins import Histograms
from fairhear.valuation.shapley.approximate.jobs import (
    Queries,
    Shard,
    cut,
    metadata_of,
    sample_distances,
    value_shard,
)
from fairhear.valuation.shapley.approximate.pca import PrincipalComponents
from fairhear.valuation.shapley.distances import Scaling, readable
from fairhear.valuation.shapley.memory_maps import release, stretches
from fairhear.valuation.shapley.problem import Problem, Valuation

DIMENSIONS = 96
_SAMPLED_ROWS = 2**14, 2**20
_USUAL_STRIDE = 32
_HEAD_RANKS = 512
_SAMPLED_IN_HEAD = 32
_MOST_HEAD_ENTRIES = 5 * 10**7
_SHARD_ROWS = 2**18
_SHARD_BYTES = 2**27


class ApproximateGame:
    """First `sampling_job()` on spans of validation rows, then `valuing_job()` on `shards()`.

    One player in `stride` is sampled, and a head has about `rank` players.
    """

    def __init__(
        self,
        train: AnyArray,
        valid: AnyArray,
        problem: Problem,
        seed: int,
        dimensions: int = DIMENSIONS,
        rank: int | None = None,
        stride: int | None = None,
    ) -> None:
        if not is_sorted_by_player(problem):
            raise InputError("The fast mode needs each player's rows together. Sort by player.")
        self._train, self._problem, players = train, problem, problem.shape[1]
        self._starts = player_starts(problem)
        self._groups, valid_groups = problem.group_codes()
        self.rank, self.stride = _depth(len(train), problem, rank, stride)

        random, scaling = np.random.default_rng(seed), Scaling(train, valid)
        reduce = PrincipalComponents(train, scaling, dimensions, random)
        self._sampled = one_in(self.stride, players, random)
        with single_threaded():
            coordinates, norms = reduce(valid)
        meta = metadata_of(norms, problem.labels.valid, valid_groups)
        self._queries = Queries(readable(valid), coordinates, meta, scaling, reduce)

    def sampling_job(self) -> "partial[Entry]":
        rows, starts = rows_of(self._sampled, self._starts)
        reduced = []
        with single_threaded():
            for first, stretch in stretches(self._train):
                within = slice(*np.searchsorted(rows, [first, first + len(stretch)]))
                reduced.append(self._queries.reduce(stretch[rows[within] - first]))
        coordinates, norms = map(np.concatenate, zip(*reduced, strict=True))
        meta = metadata_of(norms, self._problem.labels.train[rows], self._groups[rows])
        count = max(self._problem.k, -(-self.rank // self.stride))
        return partial(
            sample_distances, self._queries, coordinates, meta, starts, self._sampled, count
        )

    def tabulate(self, sampled: Iterable[Entry]) -> None:
        """Take the sampling job's entries, in the order of the validation rows."""
        problem, sampled = self._problem, list(sampled)
        columns = (np.concatenate([each[name] for each in sampled]) for name in Histograms._fields)
        self._histograms = Histograms._make(columns)
        self._values = np.zeros((problem.total, bins.ENTRIES), np.float32)
        self._terms, self._rates = [], np.zeros(problem.total)
        for row, size in enumerate(problem.opponents().tolist()):
            census, table = self._histograms.census[row], self._values[row]
            matches = size * census[1::2].sum() / max(census.sum(), 1)
            k, bonus, shift = problem.terms(size, matches)
            self._terms.append((k, bonus, shift))
            if census.any():
                self._rates[row] = bins.tail_values(census, size, table)
            table[3::2] += bonus
            table[2:] = (table[2:] + shift) * problem.weights[row]

    def shards(self) -> list[Shard]:
        rows = max(1, min(_SHARD_ROWS, _SHARD_BYTES // self._train[:1].nbytes))
        whole = Shard(0, self._starts, self._train, self._problem.labels.train, self._groups)
        return list(cut(whole, rows))

    def valuing_job(self) -> "partial[Entry]":
        histograms = self._histograms._replace(census=self._histograms.census[:, :0].copy())
        return partial(value_shard, self._queries, histograms, self._values, self._problem.parts)

    def valuation(self, entries: Iterable[tuple[Shard, Entry]]) -> Valuation:
        """Add up every shard's entry, in any order, and play the heads."""
        problem, heads = self._problem, {}
        sums, votes = np.zeros(problem.shape, np.int64), np.empty(problem.total, np.intp)
        for shard, entry in entries:
            release(shard.vectors)  # Sending a shard to a cluster reads it here.
            first, tail = shard.first_player, entry["tail"].astype(np.float64)
            sums[:, first : first + tail.shape[1]] = np.rint(tail * problem.units)
            rows = entry["rows"] + np.uint32(self._starts[first])
            heads[first] = entry["queries"], rows, entry["distances"]
        columns = zip(*(heads.pop(first) for first in sorted(heads)), strict=True)
        queries, rows, distances = map(np.concatenate, columns)
        order = np.argsort(queries, kind="stable")
        ends = np.cumsum(np.bincount(queries, minlength=problem.total))
        opponents = problem.opponents()
        for row, head in enumerate(np.split(order, ends[:-1])):
            k, bonus, shift = self._terms[row]
            has_tail = len(head) < opponents[row]
            terms = (k, bonus, shift - self._rates[row] / len(head)) if has_tail else None
            votes[row] = problem.play(row, rows[head], distances[head], sums, terms)
        return problem.valuation(sums, votes)


def _depth(size: int, problem: Problem, rank: int | None, stride: int | None) -> tuple[int, int]:
    players, usual = problem.shape[1], min(size // _SAMPLED_ROWS[0], _USUAL_STRIDE)
    least = max(1, size // _SAMPLED_ROWS[1])
    if rank is None:
        rank = max(_HEAD_RANKS, _SAMPLED_IN_HEAD * max(usual, least))
        affordable = max(_HEAD_RANKS // 4, _MOST_HEAD_ENTRIES // problem.total)
        rank = min(rank, affordable, players // 16 + 1) + problem.k
    rank = whole_number("rank", rank, 1)
    if rank >= players:
        return rank, 1
    return rank, stride or max(least, min(usual, rank // _SAMPLED_IN_HEAD))


def is_sorted_by_player(problem: Problem) -> bool:
    return problem.players is None or bool((np.diff(problem.players) >= 0).all())


def player_starts(problem: Problem) -> Indices:
    numbers = np.arange(problem.shape[1] + 1)
    return numbers if problem.players is None else np.searchsorted(problem.players, numbers)


def one_in(stride: int, size: int, random: np.random.Generator) -> Indices:
    """One number from each `stride` consecutive ones."""
    firsts = np.arange(0, size, stride)
    return firsts + random.integers(np.minimum(stride, size - firsts))


def rows_of(players: Indices, starts: Indices) -> tuple[Indices, Indices]:
    """The players' rows, and where each player starts among those."""
    sizes = starts[players + 1] - starts[players]
    within = np.append(0, np.cumsum(sizes))
    return np.arange(within[-1]) + np.repeat(starts[players] - within[:-1], sizes), within
