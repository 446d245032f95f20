"""A corpus as labelled frames, with the states on disk."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.arrays import AnyArray, Floats, Floats32, Indices, Ints32
from fairhear.ledger import Ledger
from fairhear.table import TOP, cohort_numbers
from fairhear.valuation.shapley.memory_maps import digest, gather

# A working column, where a cohort was asked for.
IN_COHORT = "#in_cohort"


@dataclass(frozen=True, eq=False)
class Points:
    """Frames as a nearest-neighbour model sees them. `row` is each one's utterance."""

    states: AnyArray
    labels: Ints32
    speakers: Ints32
    row: Ints32

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, chosen: AnyArray) -> "Points":
        places = np.flatnonzero(chosen) if chosen.dtype == bool else chosen
        states = gather(self.states, places)
        return Points(states, self.labels[places], self.speakers[places], self.row[places])

    def sample(self, most: int, random: np.random.Generator) -> "Points":
        return self[drawn(len(self), most, random)]

    def joined(self, other: "Points") -> "Points":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Points(*map(np.concatenate, pairs))

    def digest(self) -> str:
        return digest(*vars(self).values())


class Numbering(dict[str, int]):
    """Numbers names as they come, so that two corpora share their labels and their speakers."""

    def __call__(self, names: AnyArray) -> Ints32:
        distinct, places = np.unique(names, return_inverse=True)
        numbers = [self.setdefault(name, len(self)) for name in distinct.tolist()]
        return np.array(numbers, np.int32)[places]

    def names(self, numbers: AnyArray) -> pl.Series:
        return pl.Series(list(self), dtype=pl.String).gather(numbers)


@dataclass(frozen=True, eq=False)
class Regrets:
    """How much a CTC model prefers its own path to the transcript's, for rows it can spell."""

    nats: Floats32
    row: Ints32
    times: Floats32


@dataclass(frozen=True, eq=False)
class Frames:
    """`table` has every row of the corpus, by id. `seconds` and `ctc_*` go with its rows.

    `words` has the `row`, `word`, `start` and `end` of each word whose time is known.
    """

    table: pl.DataFrame
    points: Points
    times: Floats32
    step: float
    seconds: Floats
    ctc_loss: Floats
    ctc_unsure: Floats
    regrets: Regrets
    words: pl.DataFrame
    ledger: Ledger

    @cached_property
    def counts(self) -> Indices:
        """Of each row's frames."""
        return np.bincount(self.points.row, minlength=self.table.height)

    @property
    def parts(self) -> NDArray[np.int8]:
        """For each row, by the table's IN_COHORT. Without that column, all are TOP."""
        if IN_COHORT not in self.table.columns:
            return np.full(self.table.height, TOP, np.int8)
        return cohort_numbers(self.table[IN_COHORT]).astype(np.int8)

    def sums(self, values: AnyArray) -> Floats:
        """Over each row's frames. NaN for a row that has none."""
        return np.where(self.counts, np.bincount(self.points.row, values, len(self.counts)), np.nan)


def drawn(size: int, most: int, random: np.random.Generator) -> Indices:
    """Up to `most` of the numbers below `size`, ascending."""
    return np.sort(random.choice(size, min(size, most), replace=False))
