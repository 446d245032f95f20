"""The transcripts to check first, the cohorts that they fall on, and a few to look at."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.audio.excerpts import as_mp3, samples_of
from fairhear.audio.signal import Samples
from fairhear.cohorts.rules import Rule
from fairhear.corpus.formats.tables.review_list import COLUMNS
from fairhear.table import CLIP_COLUMNS, columns_among
from fairhear.valuation.shapley.arrays import relative_to_mean

SHORTEST_LIST = 10

_EXAMPLES = 3


@dataclass(frozen=True)
class CohortListing:
    """How many of a cohort's ranked utterances are on the list, beside everyone else's."""

    rule: Rule
    utterances: int
    listed: int
    rest_utterances: int
    rest_listed: int

    @property
    def rate(self) -> float | None:
        return self.listed / self.utterances if self.utterances else None

    @property
    def rest_rate(self) -> float | None:
        return self.rest_listed / self.rest_utterances if self.rest_utterances else None

    def to_dict(self) -> dict[str, Any]:
        counts = {name: count for name, count in vars(self).items() if name != "rule"}
        return {"name": self.rule.name, **counts, "rate": self.rate, "rest_rate": self.rest_rate}


@dataclass(frozen=True, eq=False)
class Example:
    """`row` is from the review list. The values in `frames` are multiples of the mean."""

    row: dict[str, Any]
    frames: pl.DataFrame
    samples: Samples | None
    mp3: bytes | None


def review_list(utterances: pl.DataFrame, corpus: pl.DataFrame, share: float) -> pl.DataFrame:
    """Every utterance that cannot be aligned, and then the most suspect `share`."""
    ranked = utterances.drop_nulls("suspicion").sort("suspicion", "id", descending=[True, False])
    unaligned = int((ranked["suspicion"] == 1).sum())
    length = unaligned + max(round(share * ranked.height), SHORTEST_LIST)
    listed = ranked.head(length).select(COLUMNS)
    context = columns_among(corpus, "text", *CLIP_COLUMNS)
    listed = listed.join(corpus.select("id", *context), on="id", how="left", maintain_order="left")
    return listed.with_columns(ranked["suggestion"].head(length))


def cohort_listings(
    utterances: pl.DataFrame, review: pl.DataFrame, cohorts: dict[Rule, pl.Series]
) -> tuple[CohortListing, ...]:
    ranked = utterances["suspicion"].is_not_null()
    listed = utterances["id"].is_in(review["id"].implode())

    def counts(rows: pl.Series) -> tuple[int, int]:
        return int((rows & ranked).sum()), int((rows & listed).sum())

    return tuple(CohortListing(rule, *counts(own), *counts(~own)) for rule, own in cohorts.items())


def examples_of(
    review: pl.DataFrame, frames: pl.DataFrame, corpus: pl.DataFrame
) -> tuple[Example, ...]:
    frames = frames.with_columns(value=relative_to_mean(frames["value"].to_numpy()))
    examples = []
    for row in review.filter(pl.col("left_out").is_null()).head(_EXAMPLES).iter_rows(named=True):
        own = pl.col("id") == row["id"]
        samples = samples_of(corpus.filter(own))
        examples.append(Example(row, frames.filter(own), samples, as_mp3(samples)))
    return tuple(examples)
