"""The sums that rebalancing steers by."""

from dataclasses import dataclass

import polars as pl

from fairhear.corpus.durations import SECONDS

# A working column, which is never written: whether the row is in the cohort.
MEMBER = "#member"


@dataclass(frozen=True)
class Amount:
    utterances: int = 0
    hours: float = 0.0
    cohort_hours: float = 0.0
    cohort_speakers: int = 0

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Amount":
        cohort = rows.filter(MEMBER)
        return cls(rows.height, hours_of(rows), hours_of(cohort), cohort["speaker"].n_unique())

    @property
    def share(self) -> float:
        """The cohort's, of all hours: those of unknown speakers too."""
        return self.cohort_hours / self.hours if self.hours else 0.0

    def seconds_short_of(self, share: float) -> float:
        """How much more of the cohort's speech would bring it to this share."""
        return max(0.0, 3600 * (share * self.hours - self.cohort_hours) / (1 - share))


def hours_of(rows: pl.DataFrame) -> float:
    return float(rows[SECONDS].to_numpy().sum()) / 3600
