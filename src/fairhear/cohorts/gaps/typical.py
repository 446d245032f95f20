"""The words and confusions that a cohort's gap is made of."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.scoring.alignment import aligned_words
from fairhear.stats.ratio import FEWEST_SPEAKERS

_MOST_LISTED = 8
_MOST_ROWS_ALIGNED = 20_000
CONFUSION, WORD = ["edit", "reference", "hypothesis"], ["reference"]


@dataclass(frozen=True)
class Errors:
    """The aligned words of one side. Where it is huge they are a sample, of 1 row in `stride`."""

    wrong: pl.DataFrame
    """The steps that are errors, each with its `speaker`."""
    said: pl.DataFrame
    """How often each `reference` word was `said`."""
    stride: int = 1

    @classmethod
    def of(cls, scored: pl.DataFrame) -> "Errors":
        stride = 1 + scored.height // _MOST_ROWS_ALIGNED
        rows = scored.sort("id")
        if stride > 1:
            rows = rows.sample(rows.height // stride, seed=0)
        steps = aligned_words(rows)
        wrong = steps.filter(pl.col("edit") != "correct")
        said = steps.drop_nulls("reference").group_by("reference").len("said")
        return cls(wrong.with_columns(rows["speaker"].gather(wrong["row"])), said, stride)

    @property
    def words(self) -> int:
        return max(int(self.said["said"].sum()), 1)

    def counts(self, keys: list[str], kinds: pl.DataFrame | None = None) -> pl.DataFrame:
        """Of each kind of error that it makes, or else of each of these `kinds`."""
        groups = self.wrong.group_by(keys)
        if kinds is None:
            counts = groups.agg(count=pl.len(), speakers=pl.n_unique("speaker"))
        else:
            counts = kinds[keys].join(groups.len("count"), on=keys, how="left", nulls_equal=True)
        count = pl.col("count").fill_null(0)
        return counts.join(self.said, on="reference", how="left").with_columns(
            count=count * self.stride, rate=count / self.words, when_said=count / pl.col("said")
        )


def typical_errors(cohort: Errors, rest: Errors) -> tuple[dict[str, Any], ...]:
    """Each confusion of one word with another, deletion and insertion."""
    return _typical(cohort, rest, CONFUSION)


def typical_words(cohort: Errors, rest: Errors) -> tuple[dict[str, Any], ...]:
    """Each word of the references, whatever it was taken for."""
    return _typical(cohort, rest, WORD)


def _typical(cohort: Errors, rest: Errors, keys: list[str]) -> tuple[dict[str, Any], ...]:
    # Only errors that several speakers share, so that no one's name or address shows.
    is_shared = pl.col("speakers") >= FEWEST_SPEAKERS
    ranked = excesses(cohort, rest, keys).filter(is_shared, pl.col("excess") > 0)
    return tuple(ranked.sort(-pl.col("excess"), *keys).head(_MOST_LISTED).to_dicts())


def excesses(cohort: Errors, rest: Errors, keys: list[str]) -> pl.DataFrame:
    """Rates are per reference word, so that the excesses of all errors add up to the gap."""
    ours = cohort.counts(keys).drop_nulls(keys[0])
    both = ours.join(rest.counts(keys, ours), on=keys, nulls_equal=True, suffix="_rest")
    gap = cohort.wrong.height / cohort.words - rest.wrong.height / rest.words
    excess = pl.col("rate") - pl.col("rate_rest")
    return both.select(
        *keys,
        "speakers",
        "count",
        "rate",
        "when_said",
        **{f"rest_{name}": f"{name}_rest" for name in ("count", "rate", "when_said")},
        excess=excess,
        share_of_gap=excess / gap if gap > 0 else None,
    )
