"""A view's speakers: as a table, and as points on the map of voices."""

import polars as pl

from fairhear.cohorts.utterances import VOICE_MAP
from fairhear.commands.explore.index import Index
from fairhear.table import columns_among

_SHADES = 6
_MARGIN = 0.04


def speaker_table(index: Index, table: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """Over these rows alone."""
    figures = {"clips": pl.len()}
    if index.is_scored:
        words, errors = pl.sum("words"), pl.sum("errors")
        figures |= {
            "words": words,
            "errors": errors,
            "wer": pl.when(words > 0).then(errors / words),
        }
    if len(index.results.systems) > 1:
        figures["change"] = pl.sum("change")
    means = ("confidence", "suspicion") if index.results.command == "value" else ("confidence",)
    figures |= {name: pl.mean(name) for name in columns_among(table, *means)}
    labels = (pl.first(name) for name in index.speaker_columns if name not in figures)
    known = table.lazy().filter(rows & pl.Series(index.units.has_speaker))
    return known.group_by("speaker").agg(*labels, **figures).sort("speaker").collect()


def voice_map(index: Index, table: pl.DataFrame, shown: pl.Series) -> pl.DataFrame | None:
    """`x` and `y` run from 0 to 1. `shade` ranks `rate`, from 0 for the best served."""
    if not (path := index.results.folder / VOICE_MAP).is_file():
        return None
    points = pl.read_parquet(path.read_bytes())
    speakers = speaker_table(index, table, table["speaker"].is_in(points["speaker"].implode()))
    rate = pl.col("wer" if index.is_scored else "confidence")
    badness = (rate if index.is_scored else -rate).rank("min")
    place = pl.col("x", "y")
    scaled = ((place - place.min()) / (place.max() - place.min())).fill_nan(0.5)
    return (
        points.join(speakers.select("speaker", rate=rate, badness=badness), on="speaker")
        .drop_nulls()
        .with_columns(
            scaled * (1 - 2 * _MARGIN) + _MARGIN,
            shade=(pl.col("badness") - 1) * _SHADES // pl.len(),
            is_shown=pl.col("speaker").is_in(shown.implode()),
        )
        .sort("is_shown", "badness", "speaker")
    )
