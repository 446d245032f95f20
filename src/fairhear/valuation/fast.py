"""Approximate KNN-Shapley values in one sweep over the training rows, however many there are.

Each validation row's nearest players, its head, are measured and played exactly. Every other
player takes the mean value of its distance's bin, from a table that a sample fills first.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairhear.errors import InputError
from fairhear.runtime.cache import Entry
from fairhear.runtime.workers import available_cores, share, single_threaded
from fairhear.valuation import tails
from fairhear.valuation.arrays import positive_integer, release, stretches
from fairhear.valuation.distances import Scaling, readable
from fairhear.valuation.reduction import Reduction
from fairhear.valuation.rules import Rules, Valuation
from fairhear.valuation.tails import Side, Tables

DIMENSIONS = 96
_SAMPLED_ROWS = 2**14, 2**20
_USUAL_STRIDE = 32
_HEAD_RANKS = 256
_SAMPLED_IN_HEAD = 32
_SURVEY_ROWS = 96
_SURVEY_BYTES = 10**9
_QUERY_ROWS = 192
_TILE_ROWS = 2048
_PIECE_ROWS = 2**18
_PIECE_BYTES = 2**27
# With fewer dimensions, a row this much farther than its player's nearest may yet be the nearest.
_LOSSY_DOUBT = 0.1


class Piece(NamedTuple):
    """Consecutive players, from `first_player` on. `starts` delimits their rows in the arrays."""

    first_player: int
    starts: NDArray[np.intp]
    vectors: NDArray[Any]
    labels: NDArray[np.intp]
    groups: NDArray[np.intp]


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
        if stride is None:
            usual = min(len(train) // _SAMPLED_ROWS[0], _USUAL_STRIDE)
            stride = max(1, usual, len(train) // _SAMPLED_ROWS[1])
        if rank is None:
            rank = min(max(_HEAD_RANKS, _SAMPLED_IN_HEAD * stride), players // 16 + 1) + rules.k
        self.rank = positive_integer(rank, "rank")
        # A sample of every player is no estimate, and a small one needs all that it can get.
        self.stride = 1 if rank >= players else max(1, min(stride, rank // _SAMPLED_IN_HEAD))

        random, scaling = np.random.default_rng(seed), Scaling(train, valid)
        reduce = Reduction(train, scaling, positive_integer(dimensions, "dimensions"), random)
        self._sampled = one_in(self.stride, players, random)
        with single_threaded():
            coordinates, norms = reduce(valid)
        side = _side(norms, rules.labels.valid, valid_groups)
        self._queries = _Queries(readable(valid), coordinates, side, scaling, reduce)

    def surveyor(self) -> "partial[Entry]":
        rows, starts = rows_of(self._sampled, self._starts)
        reduced = []
        with single_threaded():
            for first, stretch in stretches(self._train):
                within = slice(*np.searchsorted(rows, [first, first + len(stretch)]))
                reduced.append(self._queries.reduce(stretch[rows[within] - first]))
        coordinates, norms = map(np.concatenate, zip(*reduced, strict=True))
        side = _side(norms, self._rules.labels.train[rows], self._groups[rows])
        count = max(self._rules.k, -(-self.rank // self.stride))
        return partial(_survey, self._queries, coordinates, (side, starts, self._sampled), count)

    def tabulate(self, surveys: Iterable[Entry]) -> None:
        """Take the surveys, in the order of the validation rows."""
        rules, surveys = self._rules, list(surveys)
        self._tables = Tables(*(np.concatenate([s[n] for s in surveys]) for n in Tables._fields))
        self._values = np.zeros((rules.total, tails.ENTRIES), np.float32)
        self._terms, self._rates = [], np.zeros(rules.total)
        for row, size in enumerate(rules.opponents().tolist()):
            census, table = self._tables.census[row], self._values[row]
            matches = size * census[1::2].sum() / max(census.sum(), 1)
            self._terms.append(terms := rules.terms(size, matches))
            if census.any():
                self._rates[row] = tails.tail_values(census, size, table)
            table[3::2] += terms[1]
            table[2:] = (table[2:] + terms[2]) * rules.weights[row]

    def pieces(self) -> list[Piece]:
        rows = max(1, min(_PIECE_ROWS, _PIECE_BYTES // self._train[:1].nbytes))
        columns = self._train, self._rules.labels.train, self._groups
        return list(_cut(Piece(0, self._starts, *columns), rows))

    def sweeper(self) -> "partial[Entry]":
        tables = self._tables._replace(census=self._tables.census[:, :0].copy())
        return partial(_sweep, self._queries, tables, self._values, self._rules.parts)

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


class _Queries(NamedTuple):
    vectors: NDArray[Any]
    coordinates: NDArray[np.float32]
    side: Side
    scaling: Scaling
    reduce: Reduction

    @property
    def error(self) -> float:
        """Between two rough distances, which also round their norms and lose their last bit."""
        return 4 * self.scaling.relative_error

    @property
    def slack(self) -> NDArray[np.float64]:
        return np.asarray(self.scaling.slack(self.side.norms.astype(np.float64)))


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


def _side(norms: NDArray[np.float32], labels: NDArray[Any], groups: NDArray[Any]) -> Side:
    return Side(norms, labels.astype(np.int32), groups.astype(np.int32))


def _cut(piece: Piece, size: int) -> Iterator[Piece]:
    """Into pieces of about `size` rows, between players. `starts` then count from the old piece."""
    origin = piece.starts[0]
    marks = np.append(np.arange(origin, piece.starts[-1], size), piece.starts[-1])
    for first, stop in pairwise(np.unique(np.searchsorted(piece.starts, marks)).tolist()):
        rows = slice(piece.starts[first] - origin, piece.starts[stop] - origin)
        columns = (column[rows] for column in piece[2:])
        yield Piece(piece.first_player + first, piece.starts[first : stop + 1], *columns)


def _survey(
    queries: _Queries,
    coordinates: NDArray[np.float32],
    sample: tuple[Side, NDArray[np.intp], NDArray[np.intp]],
    count: int,
    span: range,
) -> Entry:
    tables, slack = tails.empty_tables(len(span)), queries.slack

    def survey_blocks(offsets: Iterator[int]) -> None:
        buffer = np.empty((_SURVEY_ROWS, len(coordinates)), np.float32)
        for offset in offsets:
            block = span[offset : offset + _SURVEY_ROWS]
            rows, products = slice(block.start, block.stop), buffer[: len(block)]
            np.matmul(queries.coordinates[rows], coordinates.T, out=products)
            side = Side(*(column[rows] for column in queries.side))
            out = Tables(*(column[offset : offset + len(block)] for column in tables))
            tails.survey(products, *sample, side, slack[rows], queries.error, count, out)

    threads = min(available_cores(), _SURVEY_BYTES // (4 * _SURVEY_ROWS * len(coordinates)) + 1)
    with single_threaded():
        share(survey_blocks, range(0, len(span), _SURVEY_ROWS), threads)
    return tables._asdict()


def _sweep(
    queries: _Queries,
    tables: Tables,
    values: NDArray[np.float32],
    parts: NDArray[np.int32],
    piece: Piece,
) -> Entry:
    """One thread takes a tile through all the queries in turn, so the threads change no bit."""
    tiles, margins = list(_cut(piece, _TILE_ROWS)), queries.error * queries.slack
    doubt = queries.error + _LOSSY_DOUBT * queries.reduce.is_lossy
    results: dict[int, tuple[NDArray[Any], ...]] = {}

    def sweep_tiles(indexes: Iterator[int]) -> None:
        for index in indexes:
            tile = tiles[index]
            vectors, (coordinates, norms) = readable(tile.vectors), queries.reduce(tile.vectors)
            known = _side(norms, tile.labels, tile.groups), tile.starts - tile.starts[0]
            buffer = np.empty((_QUERY_ROWS, len(vectors)), np.float32)
            sums, heads = np.zeros((parts.max() + 1, len(tile.starts) - 1), np.float32), []
            for start in range(0, len(parts), _QUERY_ROWS):
                rows = slice(start, start + _QUERY_ROWS)
                products = buffer[: len(parts[rows])]
                np.matmul(queries.coordinates[rows], coordinates.T, out=products)
                asked, found, distances = tails.sweep(
                    products,
                    *known,
                    tile.first_player,
                    Side(*(column[rows] for column in queries.side)),
                    Tables(*(column[rows] for column in tables)),
                    values[rows],
                    parts[rows],
                    sums,
                    (doubt, margins[rows]),
                    (vectors, queries.vectors[rows], queries.scaling.exact),
                )
                heads.append((asked + start, found, distances))
            asked, found, distances = map(np.concatenate, zip(*heads, strict=True))
            found += np.uint32(tile.starts[0] - piece.starts[0])
            results[index] = sums, asked.astype(np.min_scalar_type(len(parts))), found, distances

    with single_threaded():
        share(sweep_tiles, range(len(tiles)), available_cores())
    columns = zip(*(results[index] for index in range(len(tiles))), strict=True)
    names = "tail", "queries", "rows", "distances"
    return {name: np.concatenate(c, axis=-1) for name, c in zip(names, columns, strict=True)}
