"""Exact KNN-Shapley values (Jia et al., 2019), a block of validation rows at a time."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fairhear.errors import InputError, counted, first_few
from fairhear.runtime.workers import available_cores, share
from fairhear.valuation.arrays import Coded, encode, positive_integer
from fairhear.valuation.distances import PANEL, Block, Space, padded
from fairhear.valuation.recursion import add_values, vote
from fairhear.valuation.shortlist import make_rule, shortlist

_FEWEST_EXACT_RANKS = 128
_LARGEST_SWAP = 3e-8
_BLOCK_ROWS = 20 * PANEL
_BLOCK_BYTES = 800_000_000
_WORKER_BYTES = 500_000_000
_WORKER_BYTES_PER_ROW = 80


@dataclass(frozen=True, eq=False)
class Valuation:
    """`values` and `counts` have an entry per training row, `predictions` one per validation row.

    A value is the mean over the `counts` validation rows that the row played for: NaN if none.
    """

    values: NDArray[np.float64]
    counts: NDArray[np.intp]
    predictions: NDArray[Any]


@dataclass(frozen=True, eq=False)
class Tally:
    """The work on validation rows `start` to `stop` of `total`, as plain integers to cache."""

    start: int
    stop: int
    total: int
    sums: NDArray[np.int64]
    votes: NDArray[np.intp]


def knn_shapley(
    train_x: ArrayLike,
    train_y: ArrayLike,
    valid_x: ArrayLike,
    valid_y: ArrayLike,
    k: int = 8,
    *,
    block_size: int | None = None,
    threads: int | None = None,
    exact_ranks: int | None = None,
) -> NDArray[np.float64]:
    """The Shapley value of each training row to a K-nearest-neighbour classifier.

    A subset's utility is the number of label matches among its nearest min(k, size) rows, over k,
    averaged over the validation rows. Distance is Euclidean, and ties go to the lower row.

    `block_size` (validation rows at a time) and `threads` set memory and speed, not the result.
    The nearest `exact_ranks` rows are ordered in float64 and the rest in float32. By default that
    is every row of a small problem and at least k + 128 rows of a large one.
    """
    game = Game(train_x, train_y, valid_x, valid_y, k, exact_ranks=exact_ranks)
    return game.valuation([game.tally(block_size=block_size, threads=threads)]).values


class Game:
    """Checked inputs, ready to be valued in slices of validation rows.

    With groups, a validation row is played only among the training rows of other groups.
    """

    def __init__(
        self,
        train_x: ArrayLike,
        train_y: ArrayLike,
        valid_x: ArrayLike,
        valid_y: ArrayLike,
        k: int = 8,
        *,
        train_groups: ArrayLike | None = None,
        valid_groups: ArrayLike | None = None,
        exact_ranks: int | None = None,
    ) -> None:
        self._k = positive_integer(k, "k")
        self._space = space = Space(train_x, valid_x)
        self.total = len(space.valid)
        self._labels = encode(train_y, valid_y, "y", (space.size, self.total))
        self._groups = _encode_groups(train_groups, valid_groups, (space.size, self.total))
        if exact_ranks is None:
            exact_ranks = _default_exact_ranks(space, self._k)
        exact_ranks = max(positive_integer(exact_ranks, "exact_ranks"), self._k)
        self._rule = make_rule(self._k, exact_ranks, space.size, space.scaling.relative_error)
        # Integer sums are the same in any order. No value exceeds 1 / k, so they cannot overflow.
        self._units = 2.0 ** (61 + self._k.bit_length() - self.total.bit_length())

    def tally(
        self,
        start: int = 0,
        stop: int | None = None,
        *,
        advance: Callable[[int], None] | None = None,
        block_size: int | None = None,
        threads: int | None = None,
    ) -> Tally:
        """Play validation rows `start` to `stop`, calling `advance(rows)` after each block."""
        space = self._space
        stop = self.total if stop is None else min(stop, self.total)
        if not 0 <= start < stop:
            raise InputError(f"No validation rows lie from {start} to {stop} of {self.total}.")
        threads = available_cores() if threads is None else positive_integer(threads, "threads")
        aligned = start - start % PANEL
        block_size = _block_size(block_size, space.width, stop - aligned)
        rankers = min(threads, max(2, _WORKER_BYTES // (_WORKER_BYTES_PER_ROW * space.size)))

        products = np.empty((block_size, space.width), np.float32)
        sums, votes = np.zeros(space.size, np.int64), np.empty(self.total, np.intp)
        for first in range(aligned, stop, block_size):
            rows = range(max(first, start), min(first + block_size, stop))
            block = space.multiply(first, rows.stop, products, threads)
            for part in share(partial(self._play, block, votes), rows, rankers):
                sums += part
            if advance is not None:
                advance(len(rows))
        return Tally(start, stop, self.total, sums, votes[start:stop].copy())

    def valuation(self, tallies: Iterable[Tally]) -> Valuation:
        """Add up tallies, in any order, that cover each validation row once."""
        sums = np.zeros(self._space.size, np.int64)
        votes, times_played = np.zeros((2, self.total), np.intp)
        for tally in tallies:
            if tally.total != self.total or len(tally.sums) != len(sums):
                raise InputError("A tally comes from other inputs. Compute it again.")
            sums += tally.sums
            votes[tally.start : tally.stop] = tally.votes
            times_played[tally.start : tally.stop] += 1
        if len(wrong := np.flatnonzero(times_played != 1)):
            raise InputError(
                "Tallies must cover each validation row once, and these are missing or repeated: "
                f"{first_few(wrong, len(wrong))}."
            )
        counts = np.full(len(sums), self.total, np.intp)
        if (groups := self._groups) is not None:
            counts -= np.bincount(groups.valid, minlength=len(groups.names))[groups.train]
        values = np.divide(
            sums / self._units, counts, out=np.full(len(sums), np.nan), where=counts > 0
        )
        return Valuation(values, counts, self._labels.names[votes])

    def _play(
        self, block: Block, votes: NDArray[np.intp], valid_rows: Iterator[int]
    ) -> NDArray[np.int64]:
        space, labels, groups = self._space, self._labels, self._groups
        sums, distances = np.zeros(space.size, np.int64), np.empty(space.size)
        scratch = np.empty((2, space.size), np.uint32)
        for row in valid_rows:
            matching, absent = labels.rows_like(row), np.empty(0, np.uint32)
            if groups is not None:
                matching = matching[groups.train[matching] != groups.valid[row]]
                absent = groups.rows_like(row)
            slack = space.estimate(block, row, distances)
            doubtful = shortlist(distances, slack, matching, absent, self._rule, scratch)
            space.measure(row, doubtful, distances)
            votes[row] = vote(distances, doubtful, labels.train, self._k)
            distances[absent] = np.inf
            add_values(distances, matching, self._k, self._units, scratch, sums)
        return sums


def _encode_groups(
    train: ArrayLike | None, valid: ArrayLike | None, sizes: tuple[int, int]
) -> Coded | None:
    if train is None and valid is None:
        return None
    if train is None or valid is None:
        raise InputError("Give both train_groups and valid_groups, or neither.")
    groups = encode(train, valid, "groups", sizes)
    if len(groups.names) == 1 and (alone := int(np.sum(groups.valid == 0))):
        raise InputError(
            f"Every training row is in group {groups.names[0]}, which leaves no neighbours for its "
            f"{counted(alone, 'validation row')}. Add training rows from another group."
        )
    return groups


def _default_exact_ranks(space: Space, k: int) -> int:
    work = space.size * len(space.valid) * (space.dimensions + 100)
    if work <= (10**10 if space.size <= 30_000 else 10**9):
        return space.size  # An exact distance for every pair takes a few seconds at most.
    # Swapping ranks r and r + 1 for one of m validation rows moves a value by 1 / (m r^2).
    return k + max(_FEWEST_EXACT_RANKS, math.ceil((_LARGEST_SWAP * len(space.valid)) ** -0.5))


def _block_size(asked: int | None, width: int, rows: int) -> int:
    if asked is not None:
        return padded(min(positive_integer(asked, "block_size"), rows))
    most = max(PANEL, min(_BLOCK_ROWS, _BLOCK_BYTES // (4 * width) // PANEL * PANEL))
    return padded(math.ceil(rows / math.ceil(rows / most)))
