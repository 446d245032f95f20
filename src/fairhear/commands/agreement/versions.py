"""Which transcripts of an utterance say the same words, and how often people disagree."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fairhear.scoring.choices import first_reading, has_choice
from fairhear.scoring.normalize import get_normalizer
from fairhear.scoring.options import Normalize
from fairhear.scoring.score import Score, score_table
from fairhear.scoring.texts import map_batches, tidy
from fairhear.scoring.units import split_unspaced

PATTERNS = ("3-0", "2-1", "1-1-1")


@dataclass(frozen=True)
class Tally:
    """Agreement over utterances that have at least two transcripts."""

    utterances: int
    disagreement: float
    """The sum over utterances of the share of pairs that differ."""
    patterns: dict[str, int]

    @classmethod
    def of(cls, utterances: pl.DataFrame) -> "Tally":
        patterns = {name: int((utterances["pattern"] == name).sum()) for name in PATTERNS}
        disagreement = utterances["disagreement"]
        return cls(disagreement.count(), float(disagreement.sum()), patterns)

    @property
    def pdr(self) -> float | None:
        return self.disagreement / self.utterances if self.utterances else None

    @property
    def shares(self) -> dict[str, float | None]:
        """Of the utterances that have three transcripts or more."""
        total = sum(self.patterns.values())
        return {name: count / total if total else None for name, count in self.patterns.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "utterances": self.utterances,
            "pdr": self.pdr,
            "shares": self.shares,
            "patterns": self.patterns,
        }


def with_versions(transcripts: pl.DataFrame, normalize: Normalize, language: str) -> pl.DataFrame:
    """Add `length` in words, and `version`, shared by an utterance's transcripts that agree."""
    normalizer = get_normalizer(normalize, language)

    def spoken(batch: pl.DataFrame) -> pl.Series:
        words = normalizer.apply(batch.to_series())
        return tidy(words if normalizer.name == "none" else split_unspaced(words))

    words = pl.concat(map_batches(spoken, transcripts[["text"]], parallel=normalizer.parallel))
    rows = transcripts.select("id", "text", words=words, choice=has_choice(words))
    rows = rows.with_row_index("row").with_columns(first=pl.col("row").first().over("id", "words"))
    version = rows["first"].to_numpy()
    if normalizer.makes_choices:
        distinct = rows.filter(pl.col("row") == pl.col("first"))
        ends = _equal_by_some_reading(distinct, language).to_numpy().T
        links = coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(rows.height, rows.height))
        version = connected_components(links, directed=False)[1][version]
    length = first_reading(words).str.count_matches(r"\S+")
    return transcripts.with_columns(version=version, length=length)


def _equal_by_some_reading(rows: pl.DataFrame, language: str) -> pl.DataFrame:
    """Pairs of rows such as `1250` and `twelve fifty`, between which `score` finds no error."""
    others = rows.select("id", other="row", hypothesis="text", both="choice")
    pairs = rows.filter("choice").join(others, on="id")
    pairs = pairs.filter(~pl.col("both") | (pl.col("row") < pl.col("other")))
    pairs = pairs.select("id", "text", "hypothesis", "row", "other")
    if pairs.height:
        pairs = score_table(pairs, language=language).table.filter(pl.col("errors") == 0)
    return pairs["row", "other"]


def by_utterance(transcripts: pl.DataFrame) -> pl.DataFrame:
    """`transcribers`, `disagreement`, `pattern`, `length` and `majority` transcript of each id."""
    rows = pl.len().cast(pl.Int64)
    people, votes = pl.col("people"), pl.col("votes")
    counted = transcripts.with_columns(
        people=rows.over("id"), votes=rows.over("version"), spelt_so=rows.over("version", "text")
    )
    # The commonest spelling among those who agree, and the earliest of equals.
    majorities = (
        counted.filter(2 * votes > people, people > 1)
        .sort("spelt_so", descending=True, maintain_order=True)
        .unique("id", keep="first")
        .select("id", majority="text")
    )
    utterances = counted.group_by("id", maintain_order=True).agg(
        people.first(),
        pl.col("length").mean(),
        differing=(people - votes).sum(),
        versions=pl.col("version").head(3).n_unique(),
    )
    pattern = pl.col("versions").replace_strict(dict(enumerate(PATTERNS, 1)))
    return utterances.select(
        "id",
        transcribers=people,
        disagreement=pl.when(people > 1).then(pl.col("differing") / (people * (people - 1))),
        pattern=pl.when(people > 2).then(pattern),
        length="length",
    ).join(majorities, on="id", how="left", maintain_order="left")


def machine_errors(
    utterances: pl.DataFrame, transcripts: pl.DataFrame, normalize: Normalize, language: str
) -> tuple[pl.DataFrame, Score]:
    """`id`, `errors` and `words`, and the score behind them.

    An utterance with no `text` takes the mean over its transcripts. Leaving it out would flatter
    the recogniser, most of all on the cohorts that people find hard.
    """
    rows = utterances.select("id", "text", "hypothesis", "alternatives")
    unsettled = rows.filter(pl.col("text").is_null()).drop("text")
    each = unsettled.join(transcripts["id", "text"], on="id", maintain_order="left_right")
    rows = pl.concat([rows.drop_nulls("text"), each], how="diagonal")
    score = score_table(rows, normalize=normalize, language=language)
    means = score.table.group_by("id", maintain_order=True).agg(pl.col("errors", "words").mean())
    return means, score
