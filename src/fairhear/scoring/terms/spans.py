"""Runs of words in the rows of a corpus, followed from one reading of each row into another."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from fairhear.arrays import Indices, Mask
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE, aligned_words


@dataclass(frozen=True)
class Spans:
    """`rows` has the `row` of `texts`, and the `start` and `stop` of each run among its words."""

    texts: pl.Series
    rows: pl.DataFrame

    def moved_to(self, texts: pl.Series) -> "Spans":
        """The same speech, spelt otherwise. A run takes in all of a difference that it touches."""
        differs = (self.texts != texts).gather(self.rows["row"])
        if not differs.any():
            return replace(self, texts=texts)
        moving = self.rows.filter(differs)
        steps = _Steps.of(self.texts, texts, moving)
        # Each step's run of differences begins after a correct step, and ends before one.
        at = np.arange(len(steps.correct))
        is_first = np.r_[True, np.diff(steps.row) > 0]
        begins = steps.correct | np.r_[True, steps.correct[:-1]] | is_first
        ends = np.r_[begins[1:], True]
        first = np.maximum.accumulate(np.where(begins, at, 0))[steps.first]
        last = np.minimum.accumulate(np.where(ends, at, len(at))[::-1])[::-1][steps.last]
        before = np.r_[0, np.cumsum(steps.has_other)]
        offset = before[np.searchsorted(steps.row, steps.row[first])]
        moved = moving.with_columns(start=before[first] - offset, stop=before[last + 1] - offset)
        rows = pl.concat([self.rows.filter(~differs), moved])
        return Spans(texts, rows.filter(pl.col("stop") > pl.col("start")))

    def missed_in(self, hypotheses: pl.Series) -> pl.Series:
        """Whether any word of each run is wrong, or another was put between them."""
        if self.rows.is_empty():
            return pl.Series(dtype=pl.Boolean)
        steps = _Steps.of(self.texts, hypotheses, self.rows)
        errors = np.r_[0, np.cumsum(~steps.correct)]
        return pl.Series(errors[steps.last + 1] > errors[steps.first])


@dataclass(frozen=True)
class _Steps:
    """The alignment of the rows that have spans, with each span's `first` and `last` step."""

    row: Indices
    correct: Mask
    has_other: Mask
    first: Indices
    last: Indices

    @classmethod
    def of(cls, texts: pl.Series, others: pl.Series, spans: pl.DataFrame) -> "_Steps":
        used, place = np.unique(spans["row"].to_numpy(), return_inverse=True)
        pairs = {REFERENCE: texts.gather(used), HYPOTHESIS: others.gather(used)}
        steps = aligned_words(pl.DataFrame({"id": used + 1, **pairs}))
        row = steps["row"].to_numpy()
        words = steps["reference"].is_not_null().arg_true().to_numpy().astype(np.intp)
        offset = np.searchsorted(row[words], place)
        return cls(
            row,
            (steps["edit"] == "correct").to_numpy(),
            steps["hypothesis"].is_not_null().to_numpy(),
            words[offset + spans["start"].to_numpy()],
            words[offset + spans["stop"].to_numpy() - 1],
        )
