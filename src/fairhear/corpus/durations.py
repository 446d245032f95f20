"""Rows with their length and their side, and the sums that rebalancing steers by."""

from dataclasses import dataclass

import polars as pl

from fairhear.corpus.formats.written import for_each_clip
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.table import column_or_null, has_values

# Working columns, which are never written.
SECONDS = "#seconds"
MEMBER = "#member"


def with_seconds(table: pl.DataFrame, name: str) -> tuple[pl.DataFrame, Ledger]:
    """The rows whose length is declared or can be read, with it in SECONDS."""
    if has_values(table, "duration") and not table["duration"].has_nulls():
        return table.with_columns(pl.col("duration").alias(SECONDS)), Ledger()
    if not has_values(table, "audio"):
        raise InputError(
            f"Shares are of hours, and {name} has neither audio nor a duration in every row. "
            "Name the column with --column audio=NAME or --column duration=NAME."
        )
    table, seconds, unread = for_each_clip(table, lambda clip: clip.seconds())
    table = table.with_columns(pl.Series(SECONDS, seconds, pl.Float64))
    # With an offset, a duration would turn "to the end" into another clip.
    whole = pl.when(column_or_null(table, "offset", pl.Float64).is_null()).then(SECONDS)
    duration = column_or_null(table, "duration", pl.Float64).fill_null(whole)
    return table.with_columns(duration), unread


@dataclass(frozen=True)
class Amount:
    utterances: int = 0
    hours: float = 0.0
    cohort_hours: float = 0.0
    cohort_speakers: int = 0

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Amount":
        cohort = rows.filter(MEMBER)
        hours, cohort_hours = (
            float(each[SECONDS].to_numpy().sum()) / 3600 for each in (rows, cohort)
        )
        return cls(rows.height, hours, cohort_hours, cohort["speaker"].n_unique())

    @property
    def share(self) -> float:
        """The cohort's, of all hours: those of unknown speakers too."""
        return self.cohort_hours / self.hours if self.hours else 0.0

    def seconds_short_of(self, share: float) -> float:
        """How much more of the cohort's speech would bring it to this share."""
        return max(0.0, 3600 * (share * self.hours - self.cohort_hours) / (1 - share))


def first_seconds(rows: pl.DataFrame, seconds: float) -> pl.DataFrame:
    """The fewest leading rows that last this long, or all of them."""
    before = pl.col(SECONDS).cum_sum() - pl.col(SECONDS)
    return rows.filter(before < seconds - 1e-6)
