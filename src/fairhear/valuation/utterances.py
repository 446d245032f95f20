"""From the values of frames to the value of each utterance, and doubt about its transcript."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.corpus.ledger import Ledger
from fairhear.models.alignment import NOT_ALIGNED
from fairhear.valuation.frames import Frames

# About a word's worth: one wrong word barely moves the mean of a long utterance.
_WINDOW_FRAMES = 12


def steady_sum(column: str) -> pl.Expr:
    """Added in row order. Polars' own sum rounds differently from one run to the next."""
    return pl.col(column).fill_null(0).cum_sum().last()


def frame_table(frames: Frames, values: NDArray[np.float64]) -> pl.DataFrame:
    ids = frames.table["id"].gather(frames.row)
    columns = {"id": ids, "time": frames.times.round(4), "label": frames.labels, "value": values}
    return pl.DataFrame(columns).fill_nan(None)


def unvalued(valued: pl.DataFrame) -> Ledger:
    ids = valued["id"].filter(valued["value"].is_null()).unique(maintain_order=True)
    return Ledger.of(ids, "no validation frame is from another speaker")


def utterance_table(frames: Frames, valued: pl.DataFrame, ledger: Ledger) -> pl.DataFrame:
    """A row for every utterance of the corpus. One that was left out has no value."""
    window = pl.col("value").rolling_sum(_WINDOW_FRAMES, center=True)
    totals = (
        valued.drop_nulls("value")
        .group_by("id")
        .agg(
            value=steady_sum("value"),
            mean_value=steady_sum("value") / pl.len(),
            frames=pl.len(),
            weakest_value=window.min().fill_null(steady_sum("value")),
            weakest_time=pl.col("time").get(window.arg_min().fill_null(pl.len() // 2)),
        )
    )
    reasons = ledger.rows.select("id", left_out="reason")
    table = (
        frames.table.select("id", "speaker")
        .with_columns(ctc_loss=pl.Series(frames.ctc_loss).fill_nan(None))
        .join(totals, on="id", how="left", maintain_order="left")
        .join(reasons, on="id", how="left", maintain_order="left")
    )
    doubts = (-pl.col("weakest_value"), pl.col("ctc_loss"))
    ranked = pl.mean_horizontal(doubt.rank() / (doubt.count() + 1) for doubt in doubts)
    suspicion = pl.when(pl.col("left_out") == NOT_ALIGNED).then(1.0).otherwise(ranked)
    return table.select(
        "id",
        "speaker",
        "value",
        "mean_value",
        suspicion.alias("suspicion"),
        "weakest_time",
        "ctc_loss",
        pl.col("frames").fill_null(0),
        "left_out",
    )
