"""Rows with their length in seconds."""

import polars as pl

from fairhear.audio.clips import Clip, for_each_clip
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.table import column_or_null, has_audio, has_values, marked_to_ignore

# A working column, which is never written.
SECONDS = "#seconds"


def with_seconds(table: pl.DataFrame, name: str) -> tuple[pl.DataFrame, Ledger]:
    """The rows whose length is declared or can be read, with it in SECONDS."""
    if has_values(table, "duration") and not table["duration"].has_nulls():
        return table.with_columns(pl.col("duration").alias(SECONDS)), Ledger()
    if not has_audio(table):
        raise InputError(
            f"Shares are of hours, and {name} has neither audio nor a duration in every row. "
            "Name the column with --column audio=NAME or --column duration=NAME."
        )
    table, seconds, unread = for_each_clip(table, Clip.seconds)
    table = table.with_columns(pl.Series(SECONDS, seconds, pl.Float64))
    # With an offset, a duration would turn "to the end" into another clip.
    whole = pl.when(column_or_null(table, "offset", pl.Float64).is_null()).then(SECONDS)
    duration = column_or_null(table, "duration", pl.Float64).fill_null(whole)
    return table.with_columns(duration), unread


def seconds_of_rows(table: pl.DataFrame) -> tuple[pl.Series, Ledger]:
    """For work that needs the audio itself. Null for the rows in the ledger."""
    read, seconds, ledger = for_each_clip(table, Clip.seconds)
    lengths = pl.Series("seconds", seconds, pl.Float64)
    return table["id"].replace_strict(read["id"], lengths, default=None).alias("seconds"), ledger


def transcribed_rows(
    table: pl.DataFrame, seconds: pl.Series, longest: float
) -> tuple[pl.Series, Ledger]:
    """Which rows have a transcript and are short enough. One without `seconds` is not listed."""
    kept, ledger = seconds.is_not_null(), Ledger()
    for reason, rows in (
        ("not transcribed", table["text"].is_null()),
        ("marked to ignore", marked_to_ignore(table["text"])),
        (f"longer than {longest:.0f} seconds", seconds.fill_null(0) > longest),
    ):
        ledger += Ledger.of(table["id"].filter(kept & rows), reason)
        kept &= ~rows
    return kept, ledger


def first_seconds(rows: pl.DataFrame, seconds: float) -> pl.DataFrame:
    """The fewest leading rows that last this long, or all of them."""
    before = pl.col(SECONDS).cum_sum() - pl.col(SECONDS)
    return rows.filter(before < seconds - 1e-6)
