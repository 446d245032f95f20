"""Where each row lies in its recording, and dealing out words by their times, as sclite does."""

import polars as pl

from fairhear.corpus.columns.cells import as_seconds
from fairhear.corpus.columns.standardise import time_columns
from fairhear.errors import InputError
from fairhear.table import column_or_null, has_values

TRACK = ["file", "side"]
# The side of words that are for all of a recording's channels.
_MIX = ""


def with_tracks(
    words: pl.DataFrame, corpus: pl.DataFrame, files: pl.Series, source: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The words, and the rows that they are for, both with a numbered `track` and in its order.

    `files` names the file of each row of the corpus. Words for no row have no track.
    """
    segments = _rows(corpus, files)
    if has_values(words, "side"):
        words, segments = _match_sides(words, segments, source)
    else:
        words, segments = (each.with_columns(side=pl.lit(_MIX)) for each in (words, segments))
    tracks = segments.select(TRACK).unique(maintain_order=True).with_row_index("track")
    words, segments = (
        each.join(tracks, on=TRACK, how="left", maintain_order="left") for each in (words, segments)
    )
    # One row without an offset is at the start, as NeMo writes it. A blank `start` is unknown.
    lacking = pl.col("start").is_null()
    untimed = lacking.sum() > 1 if has_values(corpus, "offset") else lacking.slice(1).any()
    following = pl.col("start").shift(-1).over("track")
    segments = (
        segments.with_columns(
            untimed=untimed.over("track"),
            start=pl.when(untimed.over("track")).then(0).otherwise("start").fill_null(0),
        )
        .sort("track", "start", maintain_order=True)
        .with_columns(end=pl.coalesce("end", following, float("inf")))
        .with_columns(earlier_reach=pl.col("end").cum_max().shift().over("track"))
    )
    return words.sort("track", maintain_order=True), segments


def _rows(corpus: pl.DataFrame, files: pl.Series) -> pl.DataFrame:
    start = column_or_null(corpus, "offset", pl.Float64)
    duration = column_or_null(corpus, "duration", pl.Float64)
    end = start.fill_null(0) + duration
    # Without audio, a table's start and end are metadata, but they still place its rows.
    first, last = time_columns(corpus)
    if first and not has_values(corpus, "offset"):
        start = pl.lit(as_seconds(corpus[first]))
        end = pl.lit(as_seconds(corpus[last])) if last else start + duration
    return corpus.select(
        "id",
        column_or_null(corpus, "text", pl.String),
        column_or_null(corpus, "speaker", pl.String),
        column_or_null(corpus, "alternatives", pl.Boolean).fill_null(False),
        column_or_null(corpus, "channel", pl.Int64),
        file=files,
        side=column_or_null(corpus, "recording_side", pl.String).str.to_lowercase(),
        start=start,
        end=end.round(9),
    ).drop_nulls("file")


def _match_sides(
    words: pl.DataFrame, segments: pl.DataFrame, source: str
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A ctm must name the channels as the corpus does. Other formats' are mixed if they do not."""
    words = words.with_columns(pl.col("side").str.to_lowercase().fill_null(_MIX))
    if not words["alternatives"].all():
        is_ctm = pl.col("file").is_in(words.filter("alternatives")["file"].unique().implode())
        number = pl.col("side").rank("dense").over("file").cast(pl.Int64) - 1
        side = pl.coalesce("channel", number).cast(pl.String)
        segments = segments.with_columns(side=pl.when(is_ctm).then("side").otherwise(side))
        ours, theirs = (each.filter(~is_ctm).select(TRACK).unique() for each in (segments, words))
        unmatched = [a.join(b, on=TRACK, how="anti") for a, b in ((ours, theirs), (theirs, ours))]
        is_mixed = pl.col("file").is_in(pl.concat(unmatched)["file"].implode())
        mix = pl.when(is_mixed).then(pl.lit(_MIX)).otherwise("side").alias("side")
        words, segments = words.with_columns(mix), segments.with_columns(mix)
    tracks = words.select(TRACK).unique()
    segments = segments.with_row_index("row")
    unnamed = segments.filter(pl.col("side").is_null()).drop("side").join(tracks, on="file")
    unclear = unnamed.filter(
        pl.col("id").is_duplicated() | (pl.col("channel").n_unique().over("file") > 1)
    )
    if unclear.height:
        raise InputError(
            f"The recording {unclear['file'][0]} has several channels, and the corpus does "
            f"not name them as {source} does. Use an stm reference, or hypotheses by utterance id."
        )
    named = segments.join(tracks, on=TRACK, how="semi")
    return words, pl.concat([named, unnamed], how="diagonal").sort("row").drop("row")


def by_time(words: pl.DataFrame, segments: pl.DataFrame) -> pl.DataFrame:
    """A word gets the `id` of the first segment that ends after its `middle`, or else the last."""
    takers = segments.filter((pl.col("end") > pl.col("earlier_reach")).fill_null(True))
    middle = ((pl.col("start") + pl.col("end")) / 2).round(9).fill_null(strategy="forward")
    return (
        words.with_row_index("order")
        .with_columns(middle=middle.fill_null(0).cum_max().over("track"))
        .sort("middle")
        .join_asof(
            takers.select("track", until="end", taker="id").sort("until"),
            left_on="middle",
            right_on="until",
            by="track",
            strategy="forward",
            allow_exact_matches=False,
            check_sortedness=False,
        )
        .join(segments.group_by("track").agg(last=pl.last("id")), on="track", how="left")
        .sort("order")
        .with_columns(id=pl.coalesce("taker", "last"))
        .select(list(dict.fromkeys([*words.columns, "middle"])))
    )


def word_by_word(words: pl.DataFrame) -> pl.DataFrame:
    """A phrase as its words, spread evenly over its time."""
    if not words["word"].str.contains(r"\s").any():
        return words
    count, number = pl.len().over("phrase"), pl.int_range(pl.len()).over("phrase")
    step = (pl.col("end") - pl.col("start")) / count
    return (
        words.with_row_index("phrase")
        .with_columns(pl.col("word").str.extract_all(r"\S+"))
        .explode("word", empty_as_null=True)
        .with_columns(
            pl.col("word").fill_null(""),
            start=pl.col("start") + step * number,
            end=pl.col("start") + step * (number + 1),
        )
        .drop("phrase")
    )
