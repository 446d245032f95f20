"""Exact KNN-Shapley values (Jia et al., 2019), a block of validation rows at a time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fairhear.arrays import Floats, Indices, Ints64
from fairhear.errors import InputError, first_few
from fairhear.options import whole_number
from fairhear.runtime.workers import available_cores, share
from fairhear.valuation.shapley.devices import torch_device
from fairhear.valuation.shapley.distances import PANEL, Block, Space, padded
from fairhear.valuation.shapley.near_ties import binning_for, contenders, near_ties, representatives
from fairhear.valuation.shapley.problem import Problem, Valuation
from fairhear.valuation.shapley.recursion import add_values, vote

_FEWEST_EXACT_RANKS = 128
_LARGEST_SWAP = 3e-8
_BLOCK_ROWS = 20 * PANEL
_BLOCK_BYTES = 800_000_000
_WORKER_BYTES = 500_000_000
_WORKER_BYTES_PER_ROW = 80


@dataclass(frozen=True, eq=False)
class Tally:
    """The work on validation rows `start` to `stop` of `total`, as plain integers to cache."""

    start: int
    stop: int
    total: int
    sums: Ints64
    votes: Indices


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
    utility: str = "votes",
    players: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    device: str = "cpu",
) -> Floats:
    """The Shapley value of each training row to a K-nearest-neighbour classifier.

    A subset's utility is the number of label matches among its nearest min(k, size) rows, over k,
    averaged over the validation rows. Distance is Euclidean, and ties go to the lower row.

    `utility="soft"` divides by min(k, size) instead, and gives the empty set 1 / classes.
    `players` numbers each training row's player, for whom its nearest row stands: the result then
    has a value for each number. `weights` make the average a weighted one.

    `block_size` (validation rows at a time) and `threads` set memory and speed, not the result.
    The nearest `exact_ranks` rows are ordered in float64 and the rest in float32. By default that
    is every row of a small problem and at least k + 128 rows of a large one.
    """
    variant: dict[str, Any] = {"utility": utility, "players": players, "weights": weights}
    game = Game(
        train_x, train_y, valid_x, valid_y, k, exact_ranks=exact_ranks, device=device, **variant
    )
    return game.valuation([game.tally(block_size=block_size, threads=threads)]).values


class ExactGame:
    """A problem and its vectors, ready to be valued in slices of validation rows."""

    def __init__(
        self, space: Space, problem: Problem, exact_ranks: int | None = None, device: str = "cpu"
    ) -> None:
        self._problem, self._space, self._device, self.total = problem, space, device, problem.total
        if exact_ranks is None:
            exact_ranks = _default_exact_ranks(space, problem.k)
        exact_ranks = max(whole_number("exact_ranks", exact_ranks, 1), problem.k)
        self._binning = binning_for(
            problem.k, exact_ranks, space.size, space.scaling.relative_error
        )

    def tally(
        self,
        start: int = 0,
        stop: int | None = None,
        *,
        block_size: int | None = None,
        threads: int | None = None,
    ) -> Tally:
        """Play validation rows `start` to `stop`."""
        space = self._space
        stop = self.total if stop is None else min(stop, self.total)
        if not 0 <= start < stop:
            raise InputError(f"No validation rows lie from {start} to {stop} of {self.total}.")
        threads = available_cores() if threads is None else whole_number("threads", threads, 1)
        if device := torch_device(self._device, space.train, self.total):
            from fairhear.valuation.shapley.gpu import DeviceKernel

            kernel = DeviceKernel(space, self._problem.group_codes(), device)
            sums, votes = kernel.play(self._problem, start, stop, self._binning.exact_ranks)
            return Tally(start, stop, self.total, sums, votes)
        aligned = start - start % PANEL
        block_size = _block_size(block_size, space.width, stop - aligned)
        rankers = min(threads, max(2, _WORKER_BYTES // (_WORKER_BYTES_PER_ROW * space.size)))

        products = np.empty((block_size, space.width), np.float32)
        sums, votes = np.zeros(self._problem.shape, np.int64), np.empty(self.total, np.intp)
        for first in range(aligned, stop, block_size):
            rows = range(max(first, start), min(first + block_size, stop))
            block = space.multiply(first, rows.stop, products, threads)
            for part in share(partial(self._play, block, votes), rows, rankers):
                sums += part
        return Tally(start, stop, self.total, sums, votes[start:stop].copy())

    def valuation(self, tallies: Iterable[Tally]) -> Valuation:
        """Add up tallies, in any order, that cover each validation row once."""
        sums = np.zeros(self._problem.shape, np.int64)
        votes, times_played = np.zeros((2, self.total), np.intp)
        for tally in tallies:
            if tally.total != self.total or tally.sums.shape != sums.shape:
                raise InputError("A tally comes from other inputs. Compute it again.")
            sums += tally.sums
            votes[tally.start : tally.stop] = tally.votes
            times_played[tally.start : tally.stop] += 1
        if len(wrong := np.flatnonzero(times_played != 1)):
            raise InputError(
                "Tallies must cover each validation row once, and these are missing or repeated: "
                f"{first_few(wrong)}."
            )
        return self._problem.valuation(sums, votes)

    def _play(self, block: Block, votes: Indices, valid_rows: Iterator[int]) -> Ints64:
        space, problem = self._space, self._problem
        labels, groups = problem.labels, problem.groups
        all_sums, distances = np.zeros(problem.shape, np.int64), np.empty(space.size)
        scratch = np.empty((2, space.size), np.uint32)
        for row in valid_rows:
            slack = space.estimate(block, row, distances)
            absent = np.empty(0, np.uint32) if groups is None else groups.rows_like(row)
            if problem.players is not None:
                distances[absent] = np.inf
                error = space.scaling.relative_error
                rows = contenders(distances, slack, error, problem.players, problem.shape[1])
                space.measure(row, rows, distances)
                rows = representatives(rows, distances, problem.players, problem.shape[1])
                votes[row] = problem.play(row, rows, distances[rows], all_sums)
                continue

            matching = labels.rows_like(row)
            if groups is not None:
                matching = matching[groups.train[matching] != groups.valid[row]]
            doubtful = near_ties(distances, slack, matching, absent, self._binning, scratch)
            space.measure(row, doubtful, distances)
            votes[row] = vote(distances, doubtful, labels.train, problem.k)
            distances[absent] = np.inf
            sums, units = all_sums[problem.parts[row]], problem.units * problem.weights[row]
            k, bonus, shift = problem.terms(space.size - len(absent), len(matching))
            add_values(distances, matching, k, units, scratch, sums)
            if shift:
                sums += round(shift * units)
                sums[absent] -= round(shift * units)
                sums[matching] += round(bonus * units)
        return all_sums


class Game(ExactGame):
    """From a caller's arrays. `variant` is any of the keywords of `Problem`.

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
        exact_ranks: int | None = None,
        device: str = "cpu",
        **variant: Any,
    ) -> None:
        space = Space(train_x, valid_x)
        problem = Problem(train_y, valid_y, k, (space.size, len(space.valid)), **variant)
        super().__init__(space, problem, exact_ranks, device)


def _default_exact_ranks(space: Space, k: int) -> int:
    work = space.size * len(space.valid) * (space.dimensions + 100)
    if work <= (10**10 if space.size <= 30_000 else 10**9):
        return space.size  # An exact distance for every pair takes a few seconds at most.
    # Swapping ranks r and r + 1 for one of m validation rows moves a value by 1 / (m r^2).
    return k + max(_FEWEST_EXACT_RANKS, math.ceil((_LARGEST_SWAP * len(space.valid)) ** -0.5))


def _block_size(asked: int | None, width: int, rows: int) -> int:
    if asked is not None:
        return padded(min(whole_number("block_size", asked, 1), rows))
    most = max(PANEL, min(_BLOCK_ROWS, _BLOCK_BYTES // (4 * width) // PANEL * PANEL))
    return padded(math.ceil(rows / math.ceil(rows / most)))
