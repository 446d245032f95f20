"""What two corpora have in common: speakers, and the very same speech."""

import polars as pl

from fairhear.corpus.ledger import Ledger
from fairhear.corpus.table import AUDIO_BYTES, column_or_null, has_values
from fairhear.errors import InputError, counted, first_few

TEST_SPEAKER, TEST_CLIP = "a speaker of the test set", "a clip of the test set"


def shares_speaker(table: pl.DataFrame, other: pl.DataFrame) -> pl.Series:
    """For each row of `table`. One that stands in for its unknown speaker matches nobody."""
    named = other["speaker"].filter(other["speaker"] != other["id"])
    return table["speaker"].is_in(named.implode()) & (table["speaker"] != table["id"])


def shares_clip(table: pl.DataFrame, other: pl.DataFrame) -> pl.Series:
    """For each row of `table`: by its audio where both have that, and else by id and speaker."""
    has_audio = has_values(table, "audio") and has_values(other, "audio")
    ours, theirs = (_clip_keys(each, has_audio) for each in (table, other))
    return ours.is_in(theirs.implode()).fill_null(False)


def _clip_keys(table: pl.DataFrame, by_audio: bool) -> pl.Series:
    key = pl.format("{} {}", "id", "speaker")
    if by_audio:
        content = column_or_null(table, AUDIO_BYTES, pl.Binary)
        sound = pl.when(content.is_null()).then("audio").otherwise(content.hash().cast(pl.String))
        start = column_or_null(table, "offset", pl.Float64).fill_null(0).round(2)
        channel = column_or_null(table, "channel", pl.Int64).fill_null(0)
        key = pl.format("{} {} {}", sound, start, channel)
    return table.select(key).to_series()


def in_test_set(pool: pl.DataFrame, test: pl.DataFrame) -> Ledger:
    speaker = shares_speaker(pool, test)
    named = pool.filter(speaker).select("id", reason=pl.lit(TEST_SPEAKER), detail="speaker")
    clips = pool["id"].filter(shares_clip(pool, test) & ~speaker)
    return Ledger(named) + Ledger.of(clips, TEST_CLIP)


def refuse_test_speakers(
    corpus: pl.DataFrame, test: pl.DataFrame, name: str = "the test set"
) -> None:
    speakers = corpus["speaker"].filter(shares_speaker(corpus, test)).unique().sort()
    # Without audio or speakers, equal ids may be no more than equal row numbers.
    is_known = has_values(corpus, "audio") and has_values(test, "audio")
    clips = corpus["id"].filter(shares_clip(corpus, test) & is_known)
    for shared, noun in ((speakers, "speaker"), (clips, "clip")):
        if len(shared):
            raise InputError(
                f"The corpus and {name} share {counted(len(shared), noun)}: "
                f"{first_few(shared, len(shared))}. A model trained on them would be flattered. "
                "Take them out of one, with --where for the corpus."
            )
