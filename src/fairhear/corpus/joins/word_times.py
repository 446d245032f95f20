"""When a recogniser heard each word, in seconds from the start of the row's clip."""

import polars as pl

from fairhear.corpus.formats.transcripts.words import SCHEMA as WORD_SCHEMA
from fairhear.corpus.joins.segments import by_time, with_tracks, word_by_word
from fairhear.table import column_or_null

# A working column, which takes the times through the join with their hypotheses.
WORD_TIMES = "#word_times"
SCHEMA = {"id": pl.String, "word": pl.String, "start": pl.Float64}


def with_word_times(
    rows: pl.DataFrame, words: pl.DataFrame, corpus: pl.DataFrame, files: pl.Series | None
) -> pl.DataFrame:
    """`files` names each row's recording. Without it, the words are of the rows' own clips."""
    words = word_by_word(words[list(WORD_SCHEMA)].with_columns(words["id"]))
    since: pl.Expr
    if files is None:
        # A row may have its recording's name, and then the times are the recording's.
        offset, duration = (column_or_null(corpus, n, pl.Float64) for n in ("offset", "duration"))
        clips = corpus.select("id", offset, duration)
        words = words.join(clips, on="id", how="left", maintain_order="left")
        since = pl.when(pl.max("start").over("id") > pl.col("duration")).then("offset")
    else:
        words, segments = with_tracks(words, corpus, files, "the hypotheses")
        placed = segments.filter(~pl.col("untimed"))
        words = by_time(words.join(placed, on="track", how="semi", maintain_order="left"), placed)
        words = words.join(placed.select("id", offset="start"), on="id", maintain_order="left")
        since = pl.col("offset")
    words = words.with_columns((pl.col("start") - since.fill_null(0)).clip(0))
    times = pl.struct("word", "start").alias(WORD_TIMES)
    lists = words.drop_nulls("start").group_by("id").agg(times)
    return rows.join(lists, on="id", how="left", maintain_order="left")


def word_times_of(table: pl.DataFrame) -> pl.DataFrame:
    """A row for each word."""
    if WORD_TIMES not in table.columns:
        return pl.DataFrame(schema=SCHEMA)
    words = table["id", WORD_TIMES].drop_nulls().explode(WORD_TIMES, empty_as_null=False)
    return words.unnest(WORD_TIMES)
