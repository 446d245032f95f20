"""What two corpora have in common: speakers, and the very same speech."""

import polars as pl

from fairhear.corpus.columns.audio_paths import without_extension
from fairhear.corpus.overlap.copies import originals, with_original_speakers, without_copy_marks
from fairhear.corpus.overlap.recordings import is_file_audio, recording_numbers
from fairhear.errors import InputError, itemised
from fairhear.ledger import Ledger
from fairhear.table import column_or_null, null_unless, speaker_is_known

TEST_SPEAKER, TEST_CLIP = "a speaker of the test set", "a clip of the test set"
# Neighbouring segments are often padded into each other by about this many seconds.
_PADDING = 0.125


def speaker_keys(table: pl.DataFrame) -> pl.Series:
    """One key for `S1` and `s1`, for `0001`, `1` and `1.0`, and for copies. Null if unknown."""
    names = with_original_speakers(table)["speaker"]
    keys = names.str.normalize("NFKC").str.to_lowercase().str.replace(r"^0*(\d+)(\.0+)?$", "$1")
    # `--column speaker=id` names people after their rows, and every corpus has a row 1.
    is_row_number = (names == "speaker-" + table["id"]) & table["id"].str.contains(r"^\d+$")
    return null_unless(speaker_is_known(table) & ~is_row_number, keys)


def with_one_name_each(table: pl.DataFrame) -> pl.DataFrame:
    """Each person under one spelling, so that no split by speaker can part their rows."""
    rows = pl.DataFrame(
        {"key": speaker_keys(table), "name": with_original_speakers(table)["speaker"]}
    )
    name = pl.when(pl.col("key").is_null()).then("name").otherwise(pl.min("name").over("key"))
    return table.with_columns(speaker=rows.select(name).to_series())


def shares_speaker(table: pl.DataFrame, other: pl.DataFrame) -> pl.Series:
    """For each row of `table`. One that stands in for its unknown speaker matches nobody."""
    return speaker_keys(table).is_in(speaker_keys(other).implode()).fill_null(False)


def shares_clip(table: pl.DataFrame, other: pl.DataFrame) -> pl.Series:
    """For each row of `table`: whether `other` has some of its speech, or of its original's."""
    if table.is_empty() or other.is_empty():
        return pl.repeat(False, table.height, eager=True)
    ours, theirs = map(_clips, (table, other), recording_numbers(table, other))
    found = pl.concat([_overlapping(ours, theirs), *_named_alike(ours, theirs)])
    families = ours.join(found, on="row", how="semi")["original"]
    return ours["original"].is_in(families.implode())


def _clips(table: pl.DataFrame, recording: pl.Series) -> pl.DataFrame:
    offset, duration = (column_or_null(table, name, pl.Float64) for name in ("offset", "duration"))
    # Without an offset a clip is its whole file, whatever its duration is said to be.
    length = pl.when(offset.is_not_null()).then(duration).fill_null(float("inf"))
    start, margin = offset.fill_null(0), (length / 4).clip(upper_bound=_PADDING)
    original, stem = originals(table), without_extension(table["id"]).str.replace(r"^.*[/\\]", "")
    name = without_copy_marks(without_extension(original).str.replace(r"^.*[/\\]", ""))
    text = column_or_null(table, "text", pl.String).str.to_lowercase().str.replace_all(r"\W", "")
    return table.select(
        column_or_null(table, "channel", pl.Int64),
        row=pl.row_index(),
        recording=recording,
        start=start + margin,
        end=start + length - margin,
        original=original,
        name=name,
        is_copy=name != stem,
        has_file=is_file_audio(table),
        speaker=speaker_keys(table),
        text=text.replace("", None),
    )


def _overlapping(ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    """The rows that share a stretch of a recording. A mix of channels holds each of them."""
    found = [ours.select("row").clear()]
    theirs = theirs.drop_nulls("recording").sort("start")
    for (channel,), rows in ours.drop_nulls("recording").group_by("channel"):
        is_heard = (pl.col("channel") == pl.lit(channel, pl.Int64)).fill_null(True)
        reach = theirs.filter(is_heard).select(
            "recording", begun="start", reach=pl.col("end").cum_max().over("recording")
        )
        latest = rows.sort("end").join_asof(
            reach, left_on="end", right_on="begun", by="recording", check_sortedness=False
        )
        found.append(latest.filter(pl.col("reach") >= pl.col("start")).select("row"))
    return pl.concat(found)


def _named_alike(ours: pl.DataFrame, theirs: pl.DataFrame) -> list[pl.DataFrame]:
    """Names count only where audio cannot: many corpora have an `utt1`."""

    def agree(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(f"{column}_right")

    def pairs(key: str, doubtful: pl.Expr) -> pl.DataFrame:
        sides = (ours.filter(doubtful), theirs), (ours, theirs.filter(doubtful))
        joined = pl.concat(left.join(right, on=key) for left, right in sides)
        # A bare number may be no more than the row's.
        is_telling = pl.col(key).str.contains(r"[^\d:]") | agree("speaker").fill_null(False)
        return joined.filter(is_telling, agree("text").fill_null(True))

    # A copy's audio is not its original's, which may not be there to speak for it.
    is_orphan = pl.col("is_copy").all().over("name")
    return [
        pairs("original", ~pl.col("has_file"))
        .filter(agree("speaker").fill_null(True))
        .select("row"),
        pairs("name", is_orphan).select("row"),
    ]


def in_test_set(pool: pl.DataFrame, test: pl.DataFrame) -> Ledger:
    speaker = shares_speaker(pool, test)
    named = pool.filter(speaker).select("id", reason=pl.lit(TEST_SPEAKER), detail="speaker")
    clips = pool["id"].filter(shares_clip(pool, test) & ~speaker)
    return Ledger(named) + Ledger.of(clips, TEST_CLIP)


def refuse_test_speakers(
    corpus: pl.DataFrame, test: pl.DataFrame, name: str = "the test set"
) -> None:
    shared, noun = corpus["speaker"].filter(shares_speaker(corpus, test)).unique().sort(), "speaker"
    if shared.is_empty():
        shared, noun = corpus["id"].filter(shares_clip(corpus, test)), "clip"
    if len(shared):
        raise InputError(
            f"The corpus and {name} share {itemised(shared, noun)}. A model trained on them "
            "would be flattered. Take them out of one, with --where for the corpus."
        )
