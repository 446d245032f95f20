"""Audio paths: where they point, and the ids made from them."""

import re
from collections.abc import Sequence
from os.path import isfile
from pathlib import Path

import polars as pl

from fairhear.table import column_or_null

AUDIO_EXTENSION = (
    r"\.(?i:wav|flac|mp3|opus|ogg|oga|m4a|mp4|aac|webm|mka|wma|sph|nist|aif|aiff|au|caf|amr|w64)"
)
# A drive, a root, a URL, or a command, which has no folder to start from.
_NOT_RELATIVE = r"^([/\\]|[A-Za-z]:[/\\]|[a-z][a-z0-9+]*://)|\|$"
_PATHS_PROBED = 40


def is_audio(path: Path) -> bool:
    return re.fullmatch(AUDIO_EXTENSION, path.suffix) is not None


def absolute(paths: pl.Series, folders: Sequence[Path]) -> pl.Series:
    """Relative paths start at the first of the folders that has them, or the working directory."""
    is_relative = ~paths.str.contains(_NOT_RELATIVE)
    relative = paths.filter(is_relative)
    if relative.is_empty():
        return paths
    starts = [f"{folder.resolve()}/" for folder in (*folders, Path())]

    def start_of(path: str) -> str | None:
        return next((start for start in starts if isfile(start + path)), None)  # noqa: PTH113

    # Work on text must not wait for millions of files to be looked up, so a sample decides.
    sample = relative.gather_every(max(1, len(relative) // _PATHS_PROBED))
    found = {start for start in map(start_of, sample) if start}
    if len(found) > 1:
        chosen = {path: start_of(path) or starts[0] for path in relative.unique()}
        start = pl.lit(paths.replace_strict(chosen, default=None))
    else:
        start = pl.lit(found.pop() if found else starts[0])
    joined = start + pl.lit(paths).str.strip_prefix("./")
    return pl.select(pl.when(is_relative).then(joined).otherwise(paths).alias("audio")).to_series()


def ids_from_audio(table: pl.DataFrame) -> pl.Series:
    """`a.wav`; `a.wav@1.5` from 1.5 seconds in; `a.wav#1` for the second channel."""
    offset = column_or_null(table, "offset", pl.Float64).round(4)
    channel = column_or_null(table, "channel", pl.Int64)
    name = pl.concat_str(
        "audio",
        pl.when(offset > 0).then(pl.format("@{}", offset)).otherwise(pl.lit("")),
        pl.when(channel > 0).then(pl.format("#{}", channel)).otherwise(pl.lit("")),
    )
    return table.select(name.alias("id")).to_series()


def without_extension(names: pl.Series) -> pl.Series:
    return names.str.replace(rf"{AUDIO_EXTENSION}((?:@[\d.]+)?(?:#\d+)?)$", "${1}")
