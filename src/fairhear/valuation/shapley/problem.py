"""A valuation problem: who plays for which validation row, and how their sums become values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fairhear.arrays import AnyArray, Floats, Indices, Ints64, Mask
from fairhear.errors import InputError, counted
from fairhear.options import check_choice, whole_number
from fairhear.valuation.shapley.arrays import Coded, encode, small_integers
from fairhear.valuation.shapley.recursion import add_values, vote

_UTILITIES = ("votes", "soft")


@dataclass(frozen=True)
class Agreement:
    """Between fast and exact values of `players` players for `valid_rows` validation rows.

    A figure is None where the sample cannot give it, as when all the values are equal.
    """

    rank_correlation: float | None = None
    same_sign: float | None = None
    same_prediction: float | None = None
    players: int = 0
    valid_rows: int = 0


@dataclass(frozen=True, eq=False)
class Valuation:
    """`values` and `counts` have an entry per player, `predictions` one per validation row.

    A value is the mean over the `counts` validation rows that the player played for: NaN if none.
    `part_values[p]` is the same mean over the validation rows of part p.
    """

    values: Floats
    part_values: Floats
    counts: Indices
    predictions: AnyArray
    mode: str = "exact"
    agreement: Agreement | None = None


class Problem:
    """Everything about a game but its vectors, checked. `sizes` counts the rows of both sides.

    Without `players`, each training row is one. Sums have a row per part and a column per player.
    """

    def __init__(
        self,
        train_y: ArrayLike,
        valid_y: ArrayLike,
        k: int,
        sizes: tuple[int, int],
        *,
        train_groups: ArrayLike | None = None,
        valid_groups: ArrayLike | None = None,
        parts: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        utility: str = "votes",
        players: ArrayLike | None = None,
    ) -> None:
        self.k = whole_number("k", k, 1)
        self.utility = check_choice("utility", utility, _UTILITIES)
        size, self.total = sizes
        self.labels = encode(train_y, valid_y, "y", sizes)
        self.groups = _encode_groups(train_groups, valid_groups, sizes)
        self.weights = _relative_weights(weights, self.total)
        self.parts = small_integers([0] * self.total if parts is None else parts, "parts", sizes[1])

        self.players: Indices | None = None
        self._player_groups = None if self.groups is None else self.groups.train
        if players is not None:
            numbers = small_integers(players, "players", size)
            self._numbers, firsts, self.players = np.unique(
                numbers, return_index=True, return_inverse=True
            )
            size = len(firsts)
            if self.groups is not None:
                self._player_groups = self.groups.train[firsts]
                if (split := self._player_groups[self.players] != self.groups.train).any():
                    raise InputError(
                        f"Player {numbers[np.argmax(split)]} has rows in several groups. "
                        "Make it one player for each group."
                    )
        self.shape = int(self.parts.max()) + 1, size

        # Integer sums are the same in any order. No value exceeds 1 / k, or 1 for soft labels, so
        # they cannot overflow.
        headroom = self.k.bit_length() if utility == "votes" else 1
        self.units = 2.0 ** (61 + headroom - self.total.bit_length())

    def group_codes(self) -> tuple[Indices, Indices]:
        """Of the training rows and the validation rows. Without groups, each side is one."""
        if self.groups is None:
            return np.zeros(len(self.labels.train), np.intp), np.ones(self.total, np.intp)
        return self.groups.train, self.groups.valid

    def opponents(self) -> Indices:
        """How many players each validation row has."""
        if self.groups is None or self._player_groups is None:
            return np.full(self.total, self.shape[1])
        members = np.bincount(self._player_groups, minlength=len(self.groups.names) + 1)
        return self.shape[1] - members[self.groups.valid]

    def terms(self, size: int, matches: float) -> tuple[int, float, float]:
        """The recursion's K, what a match gains beyond it, and what every player does.

        A soft-label value is the plain one with K = min(k, size), plus these two terms.
        """
        if self.utility == "votes":
            return self.k, 0.0, 0.0
        k = min(self.k, size)
        bonus = float(np.sum(1 / np.arange(2, k + 1))) / max(size - 1, 1)
        return k, bonus, -(bonus * matches + 1 / self.labels.distinct) / size

    def play(
        self,
        valid_row: int,
        rows: AnyArray,
        distances: Floats,
        sums: Ints64,
        terms: tuple[int, float, float] | None = None,
    ) -> int:
        """Add the values of ascending `rows`, one for each player, and return their vote."""
        labels = self.labels.train[rows]
        matching = np.flatnonzero(labels == self.labels.valid[valid_row]).astype(np.uint32)
        winner = vote(distances, np.arange(len(rows), dtype=np.uint32), labels, self.k)
        k, bonus, shift = terms or self.terms(len(rows), len(matching))
        units = self.units * self.weights[valid_row]
        values = np.full(len(rows), round(shift * units))
        values[matching] += round(bonus * units)
        add_values(distances, matching, k, units, np.empty((2, len(rows)), np.uint32), values)
        sums[self.parts[valid_row], rows if self.players is None else self.players[rows]] += values
        return winner

    def valuation(self, sums: Ints64, votes: Indices) -> Valuation:
        everyone = np.ones(self.total, bool)
        values = self._mean(sums.sum(axis=0), everyone)
        part_values = np.empty((len(sums), len(values)))
        for part, part_sums in enumerate(sums):
            part_values[part] = self._mean(part_sums, self.parts == part)
        counts = self._numbered(self._played(everyone.astype(np.intp)), 0)
        return Valuation(values, part_values, counts, self.labels.names[votes])

    def contents(self) -> Iterator[AnyArray]:
        """All that the sums and votes depend on."""
        yield np.array([self.k, _UTILITIES.index(self.utility), self.labels.distinct])
        yield from (self.labels.train, self.labels.valid, self.parts, self.weights)
        yield from self.group_codes()
        yield np.empty(0) if self.players is None else self.players

    def _mean(self, sums: Ints64, chosen: Mask) -> Floats:
        # Whole numbers again, so that taking away a group's own weight leaves no remainder.
        units = 2.0 ** (62 - self.total.bit_length())
        weight = self._played(np.rint(self.weights * chosen * units).astype(np.int64)) / units
        mean = np.divide(sums / self.units, weight, np.full(len(sums), np.nan), where=weight > 0)
        return self._numbered(mean, np.nan)

    def _played(self, amounts: AnyArray) -> AnyArray:
        """For each player, the sum of `amounts` over the validation rows that it played for."""
        if self.groups is None:
            return np.full(self.shape[1], amounts.sum())
        own = np.zeros(len(self.groups.names) + 1, amounts.dtype)
        np.add.at(own, self.groups.valid, amounts)
        played: AnyArray = (amounts.sum() - own)[self._player_groups]
        return played

    def _numbered(self, entries: AnyArray, missing: float) -> AnyArray:
        """Each player's entry at the caller's number for it."""
        if self.players is None:
            return entries
        numbered = np.full(self._numbers[-1] + 1, missing, entries.dtype)
        numbered[self._numbers] = entries
        return numbered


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


def _relative_weights(values: ArrayLike | None, total: int) -> Floats:
    weights = np.ones(total) if values is None else np.ma.filled(np.ma.asarray(values), -1)
    if weights.shape != (total,):
        raise InputError(
            f"weights has shape {weights.shape} but valid_x has {counted(total, 'row')}. "
            "Give a flat sequence with one entry for each row."
        )
    if weights.dtype.kind not in "fiub" or not (weights.min() >= 0 and 0 < weights.max() < np.inf):
        raise InputError("weights must be finite numbers, none negative and not all zero.")
    return weights.astype(np.float64) / float(weights.max())
