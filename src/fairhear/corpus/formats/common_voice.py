"""Mozilla Common Voice releases: unquoted TSV files beside a `clips` folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fairhear.corpus.part import Part
from fairhear.corpus.text_file import read_text

_DURATIONS = "clip_durations.tsv"
_SPLITS = ("train.tsv", "dev.tsv", "test.tsv")
# Releases from 17 on renamed these labels. One corpus can draw on releases from both sides.
_GENDERS = {"male_masculine": "male", "female_feminine": "female"}


def is_header(names: Sequence[str], separator: str | None) -> bool:
    return separator == "\t" and {"client_id", "path", "sentence"} <= {
        name.strip().lower() for name in names
    }


def table_in(folder: Path) -> Path | None:
    """The table that a release's folder stands for: all validated clips, or its only split."""
    if (folder / "validated.tsv").is_file():
        return folder / "validated.tsv"
    splits = [folder / name for name in _SPLITS if (folder / name).is_file()]
    return splits[0] if len(splits) == 1 and (folder / "clips").is_dir() else None


def with_release_files(part: Part, path: Path, encoding: str | None) -> Part:
    """Add what lies beside the table. Any other table passes unchanged."""
    if not is_header(part.table.columns, part.separator):
        return part
    part = replace(part, folders=(path.parent / "clips", *part.folders))
    table = part.table
    if "gender" in table.columns:
        table = table.with_columns(pl.col("gender").replace(_GENDERS))
    durations = path.with_name(_DURATIONS)
    if durations.is_file() and "path" in table.columns and "duration" not in table.columns:
        file = read_text(durations, encoding)
        fields = pl.col("line").str.extract_groups(r"^(?<path>[^\t]+)\t\s*(?<duration>[\d.]+)$")
        clips = file.lines().with_columns(fields.struct.unnest())
        file.reject(clips.slice(1).filter(pl.col("path").is_null()), "a clip and milliseconds")
        seconds = clips.select("path", pl.col("duration").cast(pl.Float64, strict=False) / 1000)
        table = table.join(seconds.unique("path"), on="path", how="left", maintain_order="left")
        part = replace(part, files=(durations,))
    return part.with_table(table)
