"""Which transcripts of an utterance say the same words, and how often people disagree."""

from dataclasses import dataclass
from itertools import combinations

import polars as pl

from fairhear.scoring.choices import first_reading, has_choice
from fairhear.scoring.normalize import Normalizer
from fairhear.scoring.score import score_table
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


def with_versions(transcripts: pl.DataFrame, normalizer: Normalizer) -> pl.DataFrame:
    """Add the `spoken` words, their `length`, and a `version` shared by those that agree."""

    def spoken(batch: pl.DataFrame) -> pl.Series:
        words = normalizer.apply(batch.to_series())
        return tidy(words if normalizer.name == "none" else split_unspaced(words))

    words = pl.concat(map_batches(spoken, transcripts[["text"]], parallel=normalizer.parallel))
    rows = transcripts.select("id", "text", words=words, choice=has_choice(words))
    rows = rows.with_row_index("row").with_columns(first=pl.col("row").first().over("id", "words"))
    version = rows["first"]
    if normalizer.makes_choices:
        distinct = rows.with_columns(votes=pl.len().over("first")).filter(row=pl.col("first"))
        with_digits = set(distinct.filter(pl.col("text").str.contains(r"\p{N}"))["row"])
        version = version.replace(
            _carried_over(_equal_by_some_reading(distinct, normalizer), with_digits)
        )
    length = first_reading(words).str.count_matches(r"\S+")
    return transcripts.with_columns(version=version, length=length, spoken=words)


def _carried_over(pairs: list[tuple[int, int]], with_digits: set[int]) -> dict[int, int]:
    """The first row that each agrees with, directly or through others.

    Two with digits agree only directly, since `1-2` and `12` are both "one two".
    """
    direct = set(map(frozenset, pairs))
    groups: dict[int, set[int]] = {}
    for one, other in pairs:
        joined = groups.get(one, {one}) | groups.get(other, {other})
        if direct.issuperset(map(frozenset, combinations(joined & with_digits, 2))):
            groups |= dict.fromkeys(joined, joined)
    return {row: min(group) for row, group in groups.items()}


def _equal_by_some_reading(rows: pl.DataFrame, normalizer: Normalizer) -> list[tuple[int, int]]:
    """Rows such as `1250` and `twelve fifty`, with no error between them. The commonest first."""
    others = rows.select("id", "votes", other="row", hypothesis="text", both="choice")
    pairs = rows.filter("choice").join(others, on="id")
    pairs = pairs.filter(~pl.col("both") | (pl.col("row") < pl.col("other")))
    pairs = pairs.sort(
        pl.col("votes") + pl.col("votes_right"), "row", "other", descending=[True, False, False]
    )
    pairs = pairs.select("id", "text", "hypothesis", "row", "other")
    if pairs.height:
        pairs = score_table(pairs, normalize=normalizer).table.filter(errors=0)
    return pairs["row", "other"].rows()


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
