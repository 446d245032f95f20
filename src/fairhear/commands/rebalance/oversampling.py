"""Adding rows to a corpus under ids of their own: copies, and rows from a pool."""

import math
from itertools import count

import numpy as np
import polars as pl

from fairhear.commands.rebalance.amount import MEMBER
from fairhear.corpus.durations import SECONDS, first_seconds
from fairhear.corpus.joins.stack import concatenated
from fairhear.table import column_or_null, in_order


def speakers_in_turn(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    """A random order, whatever the file's, in which any first part has as many voices as it can."""
    shuffled = rows.sort("id")[np.random.default_rng(seed).permutation(rows.height)]
    return shuffled.sort(pl.int_range(pl.len()).over("speaker"), maintain_order=True)


def with_copies(table: pl.DataFrame, seconds: float, most: int, seed: int) -> pl.DataFrame:
    """Adds copies of the cohort's speech: each row gets one before any gets another.

    `uniq` names what each row is a copy of, as Kaldi's `utt2uniq` does.
    """
    spoken = table.filter(MEMBER, pl.col("text").str.contains(r"\S"), pl.col(SECONDS) > 0)
    if spoken.is_empty() or seconds <= 0 or not most:
        return table
    rounds = min(most, math.ceil(seconds / spoken[SECONDS].to_numpy().sum()))
    origin = column_or_null(table, "uniq", pl.String).cast(pl.String).fill_null(pl.col("id"))
    spoken = speakers_in_turn(spoken, seed).with_columns(origin)
    copies = first_seconds(pl.concat([spoken] * rounds), seconds)
    number = pl.int_range(1, pl.len() + 1).over("id")
    return pl.concat([table.with_columns(origin), _renamed(copies, table, "copy", number)])


def with_pool_rows(table: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    # Ids made from row numbers or relative paths can name other clips in another corpus.
    if rows["id"].is_in(table["id"].implode()).any():
        rows = _renamed(rows, table, "pool", pl.lit(""))
    if rows.schema.get("embedding") != table.schema.get("embedding"):
        rows = rows.drop("embedding", strict=False)
    return in_order(concatenated([table, rows], "The corpus and the pool"))


def _renamed(rows: pl.DataFrame, table: pl.DataFrame, word: str, number: pl.Expr) -> pl.DataFrame:
    """`a-copy1`, or `a-2copy1` if an earlier rebalancing took that."""
    for attempt in count(1):
        name = pl.format("{}-{}{}", "id", pl.lit(f"{attempt if attempt > 1 else ''}{word}"), number)
        # A row that stands in for its unknown speaker goes on doing so.
        speaker = pl.when(pl.col("speaker") == pl.col("id")).then(name).otherwise("speaker")
        renamed = rows.with_columns(id=name, speaker=speaker)
        if not renamed["id"].is_in(table["id"].implode()).any():
            break
    return renamed
