"""How many words two transcribers differ in. Long transcripts nearly always differ somewhere."""

from dataclasses import replace

import polars as pl

from fairhear.scoring.normalize import Normalizer
from fairhear.scoring.score import score_table

_PEOPLE = ("first", "second")


def compare_pairs(transcripts: pl.DataFrame, normalizer: Normalizer) -> pl.DataFrame:
    """For each `id` and two of its transcribers: their `differences`, and their mean `words`."""
    rows = transcripts.select("id", "version", "length", first="transcriber")
    pairs = rows.join(rows, on="id", maintain_order="left_right", suffix="_2")
    pairs = pairs.rename({"first_2": "second"}).filter(pl.col("first") < pl.col("second"))
    versions = ["version", "version_2"]
    unlike = pairs.filter(pl.col("version") != pl.col("version_2")).unique(versions)
    errors = unlike.select(*versions).with_columns(differences=pl.lit(0, pl.Int64))
    if unlike.height:
        # A version is the number of the row that first has its words.
        text, other = (transcripts["spoken"].gather(unlike[side]) for side in versions)
        texts = unlike.select("id", *versions, text=text, hypothesis=other)
        scored = score_table(texts, normalize=replace(normalizer, apply=lambda same: same)).table
        errors = scored.select(*versions, differences="errors")
    return pairs.join(errors, on=versions, how="left", maintain_order="left").select(
        "id",
        *_PEOPLE,
        pl.col("differences").fill_null(0),
        words=(pl.col("length") + pl.col("length_2")) / 2,
    )


def mean_differences(pairs: pl.DataFrame) -> pl.DataFrame:
    """Over each utterance's pairs, so that its number of transcribers gives it no weight."""
    return pairs.group_by("id").agg(word_differences=pl.mean("differences"))


def by_pair(pairs: pl.DataFrame) -> pl.DataFrame:
    """Those who share the most words come first."""
    return _totals(pairs, _PEOPLE).sort(-pl.col("words"), *_PEOPLE)


def by_transcriber(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each against all the others. Those who differ in the most words come first."""
    sides = pl.concat(pairs.with_columns(transcriber=side) for side in _PEOPLE)
    totals = _totals(sides, ("transcriber",))
    overall = float(pairs["differences"].sum()) / max(float(pairs["words"].sum()), 1)
    return totals.sort(overall * pl.col("words") - pl.col("differences"), "transcriber")


def _totals(pairs: pl.DataFrame, keys: tuple[str, ...]) -> pl.DataFrame:
    words, differences = pl.sum("words"), pl.sum("differences")
    return pairs.group_by(keys).agg(
        utterances=pl.n_unique("id"),
        words=words,
        differences=differences,
        word_disagreement=pl.when(words > 0).then(differences / words),
        pdr=(pl.col("differences") > 0).mean(),
    )
