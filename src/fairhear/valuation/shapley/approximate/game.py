"""Approximate KNN-Shapley values in one sweep over the training rows, however many there are.

Each validation row's nearest players, its head, are measured and played exactly. Every other
player takes the mean value of its distance's bin, from a table that a sample fills first.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairhear.errors import InputError
from fairhear.runtime.cache import Entry
from fairhear.runtime.workers import single_threaded
from fairhear.valuation.shapley.approximate import bins
from fairhear.valuation.shapley.approximate.bins import Tables
from fairhear.valuation.shapley.approximate.jobs import (
    Piece,
    Queries,
    cut,
    side_of,
    survey_span,
    sweep_piece,
)
from fairhear.valuation.shapley.approximate.pca import Reduction
from fairhear.valuation.shapley.arrays import positive_integer, release, stretches
from fairhear.valuation.shapley.distances import Scaling, readable
from fairhear.valuation.shapley.problem import Rules, Valuation

DIMENSIONS = 96
_SAMPLED_ROWS = 2**14, 2**20
_USUAL_STRIDE = 32
_HEAD_RANKS = 512
_SAMPLED_IN_HEAD = 32
_MOST_HEAD_ENTRIES = 5 * 10**7
_PIECE_ROWS = 2**18
_PIECE_BYTES = 2**27


class FastGame:
    """First `surveyor()` on spans of validation rows, then `sweeper()` on `pieces()`.

    One player in `stride` is sampled, and a head has about `rank` players.
    """

    def __init__(
        self,
        train: NDArray[Any],
        valid: NDArray[Any],
        rules: Rules,
        seed: int,
        dimensions: int = DIMENSIONS,
        rank: int | None = None,
        stride: int | None = None,
    ) -> None:
        if not has_runs(rules):
            raise InputError("The fast mode needs each player's rows together. Sort by player.")
        self._train, self._rules, players = train, rules, rules.shape[1]
        self._starts = player_starts(rules, len(train))
        self._groups, valid_groups = rules.group_codes(len(train))
        self.rank, self.stride = _depth(len(train), rules, rank, stride)

        random, scaling = np.random.default_rng(seed), Scaling(train, valid)
        reduce = Reduction(train, scaling, positive_integer(dimensions, "dimensions"), random)
        self._sampled = one_in(self.stride, players, random)
        with single_threaded():
            coordinates, norms = reduce(valid)
        side = side_of(norms, rules.labels.valid, valid_groups)
        self._queries = Queries(readable(valid), coordinates, side, scaling, reduce)

    def surveyor(self) -> "partial[Entry]":
        rows, starts = rows_of(self._sampled, self._starts)
        reduced = []
        with single_threaded():
            for first, stretch in stretches(self._train):
                within = slice(*np.searchsorted(rows, [first, first + len(stretch)]))
                reduced.append(self._queries.reduce(stretch[rows[within] - first]))
        coordinates, norms = map(np.concatenate, zip(*reduced, strict=True))
        side = side_of(norms, self._rules.labels.train[rows], self._groups[rows])
        count = max(self._rules.k, -(-self.rank // self.stride))
        return partial(
            survey_span, self._queries, coordinates, (side, starts, self._sampled), count
        )

    def tabulate(self, surveys: Iterable[Entry]) -> None:
        """Take the surveys, in the order of the validation rows."""
        rules, surveys = self._rules, list(surveys)
        self._tables = Tables(*(np.concatenate([s[n] for s in surveys]) for n in Tables._fields))
        self._values = np.zeros((rules.total, bins.ENTRIES), np.float32)
        self._terms, self._rates = [], np.zeros(rules.total)
        for row, size in enumerate(rules.opponents().tolist()):
            census, table = self._tables.census[row], self._values[row]
            matches = size * census[1::2].sum() / max(census.sum(), 1)
            self._terms.append(terms := rules.terms(size, matches))
            if census.any():
                self._rates[row] = bins.tail_values(census, size, table)
            table[3::2] += terms[1]
            table[2:] = (table[2:] + terms[2]) * rules.weights[row]

    def pieces(self) -> list[Piece]:
        rows = max(1, min(_PIECE_ROWS, _PIECE_BYTES // self._train[:1].nbytes))
        columns = self._train, self._rules.labels.train, self._groups
        return list(cut(Piece(0, self._starts, *columns), rows))

    def sweeper(self) -> "partial[Entry]":
        tables = self._tables._replace(census=self._tables.census[:, :0].copy())
        return partial(sweep_piece, self._queries, tables, self._values, self._rules.parts)

    def valuation(self, sweeps: Iterable[tuple[Piece, Entry]]) -> Valuation:
        """Add up every piece's sweep, in any order, and play the heads."""
        rules, heads = self._rules, {}
        sums, votes = np.zeros(rules.shape, np.int64), np.empty(rules.total, np.intp)
        for piece, entry in sweeps:
            release(piece.vectors)  # Sending a piece to a cluster reads it here.
            first, tail = piece.first_player, entry["tail"].astype(np.float64)
            sums[:, first : first + tail.shape[1]] = np.rint(tail * rules.units)
            rows = entry["rows"] + np.uint32(self._starts[first])
            heads[first] = entry["queries"], rows, entry["distances"]
        columns = zip(*(heads.pop(first) for first in sorted(heads)), strict=True)
        queries, rows, distances = map(np.concatenate, columns)
        order = np.argsort(queries, kind="stable")
        ends = np.cumsum(np.bincount(queries, minlength=rules.total))
        opponents = rules.opponents()
        for row, head in enumerate(np.split(order, ends[:-1])):
            k, bonus, shift = self._terms[row]
            has_tail = len(head) < opponents[row]
            terms = (k, bonus, shift - self._rates[row] / len(head)) if has_tail else None
            votes[row] = rules.play(row, rows[head], distances[head], sums, terms)
        return rules.valuation(sums, votes)


def _depth(size: int, rules: Rules, rank: int | None, stride: int | None) -> tuple[int, int]:
    players, usual = rules.shape[1], min(size // _SAMPLED_ROWS[0], _USUAL_STRIDE)
    least = max(1, size // _SAMPLED_ROWS[1])
    if rank is None:
        rank = max(_HEAD_RANKS, _SAMPLED_IN_HEAD * max(usual, least))
        affordable = max(_HEAD_RANKS // 4, _MOST_HEAD_ENTRIES // rules.total)
        rank = min(rank, affordable, players // 16 + 1) + rules.k
    rank = positive_integer(rank, "rank")
    if rank >= players:
        return rank, 1
    return rank, stride or max(least, min(usual, rank // _SAMPLED_IN_HEAD))


def has_runs(rules: Rules) -> bool:
    return rules.players is None or bool((np.diff(rules.players) >= 0).all())


def player_starts(rules: Rules, size: int) -> NDArray[np.intp]:
    numbers = np.arange(rules.shape[1] + 1)
    return numbers if rules.players is None else np.searchsorted(rules.players, numbers)


def one_in(stride: int, size: int, random: np.random.Generator) -> NDArray[np.intp]:
    """One number from each `stride` consecutive ones."""
    firsts = np.arange(0, size, stride)
    return firsts + random.integers(np.minimum(stride, size - firsts))


def rows_of(
    players: NDArray[np.intp], starts: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The players' rows, and where each player starts among those."""
    sizes = starts[players + 1] - starts[players]
    within = np.append(0, np.cumsum(sizes))
    return np.arange(within[-1]) + np.repeat(starts[players] - within[:-1], sizes), within
