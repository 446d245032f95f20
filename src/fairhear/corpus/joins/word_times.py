"""When a recogniser heard each word, in seconds from the start of the row's clip."""

import polars as pl

from fairhear.corpus.joins.segments import by_time, with_tracks

# A working column, which takes the times through the join with their hypotheses.
WORD_TIMES = "#word_times"
SCHEMA = {"id": pl.String, "word": pl.String, "start": pl.Float64}


def with_word_times(
    rows: pl.DataFrame, words: pl.DataFrame, corpus: pl.DataFrame, files: pl.Series | None
) -> pl.DataFrame:
    """`files` names each row's recording. Without it, the words are of the rows' own clips."""
    if files is not None:
        words, segments = with_tracks(words, corpus, files, "the hypotheses")
        placed = segments.filter(~pl.col("untimed"))
        words = by_time(words.join(placed, on="track", how="semi", maintain_order="left"), placed)
        words = words.join(placed.select("id", since="start"), on="id", maintain_order="left")
        words = words.with_columns(start=(pl.col("start") - pl.col("since")).clip(0))
    times = pl.struct("word", "start").alias(WORD_TIMES)
    lists = words.drop_nulls("start").group_by("id").agg(times)
    return rows.join(lists, on="id", how="left", maintain_order="left")


def word_times_of(table: pl.DataFrame) -> pl.DataFrame:
    """A row for each word."""
    if WORD_TIMES not in table.columns:
        return pl.DataFrame(schema=SCHEMA)
    words = table["id", WORD_TIMES].drop_nulls().explode(WORD_TIMES, empty_as_null=False)
    return words.unnest(WORD_TIMES)
