"""The words and confusions that a cohort's gap is made of."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.scoring.alignment import aligned_words
from fairhear.stats.ratio import FEWEST_SPEAKERS

_MOST_LISTED = 8
_MOST_ROWS_ALIGNED = 20_000
_CONFUSION, _WORD = ["edit", "reference", "hypothesis"], ["reference"]


@dataclass(frozen=True)
class Errors:
    """The aligned words of one side. Where it is huge they are a sample, of 1 row in `stride`."""

    steps: pl.DataFrame
    stride: int

    @classmethod
    def of(cls, scored: pl.DataFrame) -> "Errors":
        stride = 1 + scored.height // _MOST_ROWS_ALIGNED
        rows = scored.sort("id")
        if stride > 1:
            rows = rows.sample(rows.height // stride, seed=0)
        steps = aligned_words(rows)
        return cls(steps.with_columns(rows["speaker"].gather(steps["row"])), stride)

    @property
    def words(self) -> int:
        return max(self.steps["reference"].count(), 1)

    @property
    def wrong(self) -> pl.DataFrame:
        return self.steps.filter(pl.col("edit") != "correct")

    def counts(self, keys: list[str], kinds: pl.DataFrame | None = None) -> pl.DataFrame:
        """Of each kind of error that it makes, or else of each of these `kinds`."""
        counts = self.wrong.group_by(keys).agg(count=pl.len(), speakers=pl.n_unique("speaker"))
        if kinds is not None:
            counts = kinds[keys].join(counts, on=keys, how="left", nulls_equal=True)
        said = self.steps.drop_nulls("reference").group_by("reference").len("said")
        count = pl.col("count").fill_null(0)
        return counts.join(said, on="reference", how="left").with_columns(
            count=count * self.stride, rate=count / self.words, when_said=count / pl.col("said")
        )


def typical_errors(cohort: Errors, rest: Errors) -> tuple[dict[str, Any], ...]:
    """Each confusion of one word with another, deletion and insertion."""
    return _by_excess(cohort, rest, _CONFUSION)


def typical_words(cohort: Errors, rest: Errors) -> tuple[dict[str, Any], ...]:
    """Each word of the references, whatever it was taken for."""
    return _by_excess(cohort, rest, _WORD)


def _by_excess(cohort: Errors, rest: Errors, keys: list[str]) -> tuple[dict[str, Any], ...]:
    """Rates are per reference word, so that the excesses of all errors add up to the gap."""
    # Only errors that several speakers share, so that no one's name or address shows.
    ours = cohort.counts(keys).filter(pl.col("speakers") >= FEWEST_SPEAKERS)
    ours = ours.drop_nulls(keys[0])
    both = ours.join(rest.counts(keys, ours), on=keys, nulls_equal=True, suffix="_rest")
    gap = cohort.wrong.height / cohort.words - rest.wrong.height / rest.words
    excess = pl.col("rate") - pl.col("rate_rest")
    figures = both.select(
        *keys,
        "speakers",
        "count",
        "rate",
        "when_said",
        **{f"rest_{name}": f"{name}_rest" for name in ("count", "rate", "when_said")},
        excess=excess,
        share_of_gap=excess / gap if gap > 0 else None,
    )
    ranked = figures.filter(pl.col("excess") > 0).sort(-pl.col("excess"), *keys)
    return tuple(ranked.head(_MOST_LISTED).to_dicts())
