"""Every aligned word of one system, for tables of words and confusions over any rows."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from fairhear.arrays import Indices
from fairhear.cohorts.gaps.typical import WORD, Errors, excesses
from fairhear.scoring.alignment import aligned_words
from fairhear.scoring.texts import map_batches

_MOST_CHANGED = 15


@dataclass(frozen=True, eq=False)
class AlignedWords:
    """Each step has its `row`. Words are categories, of four bytes each."""

    wrong: pl.DataFrame
    said: pl.DataFrame
    rows: int

    @classmethod
    def of(cls, scored: pl.DataFrame, speakers: Indices) -> "AlignedWords":
        batches = map_batches(_steps, scored.with_row_index("row").drop_nulls())
        wrong, said = (pl.concat(each, rechunk=True) for each in zip(*batches, strict=True))
        wrong = wrong.with_columns(speaker=pl.Series(speakers).gather(wrong["row"]))
        return cls(wrong, said, scored.height)

    def among(self, rows: pl.Series) -> Errors:
        wrong, said = (each.filter(rows.gather(each["row"])) for each in (self.wrong, self.said))
        return Errors(wrong, said.group_by("reference").len("said"))

    def errors_with(self, **words: str | None) -> pl.Series:
        """For each row, how many have this `reference`, and perhaps this `hypothesis`."""
        steps = self.wrong.filter(pl.col(side).eq_missing(word) for side, word in words.items())
        return pl.Series(np.bincount(steps["row"].to_numpy(), minlength=self.rows))


def _steps(batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    steps = aligned_words(batch)
    steps = steps.with_columns(batch["row"].gather(steps["row"]))
    wrong = steps.filter(pl.col("edit") != "correct")
    said = steps["row", "reference"].drop_nulls()
    return wrong.cast({pl.String: pl.Categorical}), said.cast({pl.String: pl.Categorical})


def more_often_wrong(first: Errors, second: Errors) -> pl.DataFrame:
    """Of two systems on the same rows, the words that the first gets wrong most in excess."""
    more = pl.col("count").cast(pl.Int64) - pl.col("rest_count")
    words = excesses(first, second, WORD).filter(more > 0)
    return words.sort(-more, pl.col("reference").cast(pl.String)).head(_MOST_CHANGED)
