"""The columns of a corpus table, which has one row per utterance."""

import numpy as np
import polars as pl

from fairhear.arrays import Indices, Ints64

ROLES = (
    "id",
    "speaker",
    "audio",
    "offset",
    "duration",
    "channel",
    "text",
    "hypothesis",
    "confidence",
    "embedding",
    "alternatives",
)

# The encoded file, where a table holds the audio itself.
AUDIO_BYTES = "audio_bytes"
# Null where `audio` is a path. Otherwise `audio` is a command, and this says whether it may run.
# Only the Kaldi and Lhotse readers set it: a table's column of this name is discarded.
COMMAND = "_command_allowed"
# Why only Lhotse can render a row's audio. Such a row has no `audio`, lest the file pass for it.
NEEDS_LHOTSE = "needs_lhotse"
# Other names of a row or its recording, by which hypotheses can be joined.
OTHER_IDS = ("recording_id", "recording_side", "cut_id", "original_id")

# Where a row's sound is.
CLIP_COLUMNS = ("audio", "offset", "duration", "channel")

# The names, numbers and terms that are tagged in a row's reference, in order.
ENTITIES = "entities"
ENTITIES_TYPE = pl.List(pl.Struct({"kind": pl.String, "text": pl.String}))

RESERVED = (*ROLES, *OTHER_IDS, ENTITIES, AUDIO_BYTES, COMMAND, NEEDS_LHOTSE)

# The keys of results for a cohort, everyone else and the unlabelled, with a row's flag for each.
SIDES = {"bottom": True, "top": False, "unknown": None}
# The same three as numbers, in arrays. Trained models and checkpoints depend on these values.
BOTTOM, TOP, UNKNOWN = 1, 0, -1

_IGNORE = "(?i-u)IGNORE_?TIME_?SEGMENT_?IN_?SCORING"


def metadata_columns(table: pl.DataFrame) -> list[str]:
    """The user's own columns: those that mean nothing to fairhear."""
    return [name for name in table.columns if name not in RESERVED]


def has_values(table: pl.DataFrame, name: str) -> bool:
    return name in table.columns and table[name].null_count() < table.height


def has_audio(table: pl.DataFrame) -> bool:
    """Even if it cannot be used, which whatever needs it will then say."""
    return has_values(table, "audio") or has_values(table, NEEDS_LHOTSE)


def has_speakers(table: pl.DataFrame) -> bool:
    """False where each row stands in for its own speaker."""
    return "speaker" in table.columns and bool((table["speaker"] != table["id"]).any())


def speaker_is_known(table: pl.DataFrame) -> pl.Series:
    """For each row. One without a speaker has its own id there, which no other row shares."""
    differs = table["speaker"] != table["id"]
    if differs.all() or not differs.any():
        return differs
    return differs | table["speaker"].is_in(table["speaker"].filter(differs).implode())


def column_or_null(table: pl.DataFrame, name: str, dtype: type[pl.DataType]) -> pl.Expr:
    return pl.col(name) if name in table.columns else pl.lit(None, dtype).alias(name)


def columns_among(table: pl.DataFrame, *names: str) -> list[str]:
    """Those of the names that the table has, in this order."""
    return [name for name in names if name in table.columns]


def null_unless(wanted: pl.Series, values: pl.Series) -> pl.Series:
    return pl.select(pl.when(wanted).then(values)).to_series()


def cohort_numbers(in_cohort: pl.Series) -> Ints64:
    return np.array(in_cohort.cast(pl.Int64).fill_null(UNKNOWN))


def marked_to_ignore(texts: pl.Series) -> pl.Series:
    """Which references carry sclite's mark for a stretch that is not to be scored."""
    return on_all_cores(texts, pl.first().str.contains(_IGNORE).fill_null(False))


def on_all_cores(values: pl.Series, change: pl.Expr) -> pl.Series:
    """`change` is of `pl.first()`. Only lazily does Polars share one column among its threads."""
    return values.to_frame().lazy().select(change).collect().to_series()


def in_order(table: pl.DataFrame) -> pl.DataFrame:
    """Roles first, then the rest as they came."""
    roles = columns_among(table, *ROLES)
    return table[[*roles, *(name for name in table.columns if name not in roles)]]


def in_order_of(table: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """The other's row for each of the table's ids, with nulls where it has none."""
    return table[["id"]].join(other, on="id", how="left", maintain_order="left")


def repeated(values: pl.Series) -> pl.Series:
    """The values that occur more than once."""
    # Hashes are far cheaper to compare than strings, and equal strings cannot hide among them.
    hashes = np.sort(values.hash().to_numpy())
    if (hashes[1:] != hashes[:-1]).all():
        return values.clear()
    return values.filter(values.is_duplicated()).unique(maintain_order=True)


def speaker_numbers(table: pl.DataFrame) -> Indices:
    """Each row's speaker, numbered in sorted order so that no result depends on the rows' order."""
    return (table["speaker"].rank("dense") - 1).to_numpy().astype(np.intp)
