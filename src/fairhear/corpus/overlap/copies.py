"""Copies of an utterance: speed-perturbed, augmented or oversampled. They are no new evidence."""

import polars as pl

from fairhear.table import column_or_null, has_values, speaker_is_known

_FACTOR = r"(?:sp|tp|vp)\d+\.\d+"
# Kaldi's, ESPnet's and Lhotse's marks, and those of `rebalance`.
_PREFIXES = rf"^(?:(?:{_FACTOR}|rev\d+|rvb\d+)[-_])+"
_SUFFIXES = (
    rf"(?:_{_FACTOR}|_rvb|_nb_(?:mulaw|lpc10)|_repeat\d+"
    r"|-(?:reverb|noise|music|babble)|-\d*copy\d+)+$"
)


def without_copy_marks(names: pl.Series) -> pl.Series:
    """`a` for `sp0.9-a`, `a_sp1.1` and `a-copy2`: of an utterance, a speaker or a recording."""
    return names.str.replace(_PREFIXES, "").str.replace(_SUFFIXES, "")


def originals(table: pl.DataFrame) -> pl.Series:
    """For each row, the id of the utterance that it is or that it copies."""
    given = column_or_null(table, "uniq", pl.String).cast(pl.String).replace("", None)
    return without_copy_marks(table.select(given.fill_null(pl.col("id"))).to_series()).alias("id")


def with_original_speakers(table: pl.DataFrame) -> pl.DataFrame:
    """Gives each copy its original's speaker.

    The loader leaves `sp0.9-anna` as it is, since Kaldi needs it in a manifest written back.
    Whatever counts, splits or compares people calls this first.
    """
    known = speaker_is_known(table)
    names = table["speaker"].filter(known).unique()
    plain = without_copy_marks(names)
    if plain.equals(names) and not has_values(table, "uniq"):
        return table
    rows = pl.DataFrame({"original": originals(table), "known": known}).with_columns(
        speaker=table["speaker"].replace(names, plain), id=table["id"]
    )
    speaker = pl.col("speaker")
    if has_values(table, "uniq"):
        is_copy = pl.col("id") != pl.col("original")
        speaker = speaker.sort_by(~pl.col("known"), is_copy, "speaker").first().over("original")
    return table.with_columns(
        rows.select(pl.when("known").then(speaker).otherwise("id").alias("speaker")).to_series()
    )
