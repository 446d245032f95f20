"""Mozilla Common Voice releases: TSV files beside a folder of `clips`, or of `audios`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from fairhear.corpus.columns.labels import RENAMED
from fairhear.corpus.formats.text_file import read_text
from fairhear.corpus.part import Part

_DURATIONS = "clip_durations.tsv"
_AUDIO_FOLDERS = ("clips", "audios")
_SPONTANEOUS_COLUMNS = {"client_id", "audio_file", "transcription"}
_SPLITS = ("train.tsv", "dev.tsv", "test.tsv")


def is_header(names: Sequence[str], separator: str | None) -> bool:
    return separator == "\t" and {"client_id", "path", "sentence"} <= {
        name.strip().lower() for name in names
    }


def table_in(folder: Path) -> Path | None:
    """The table that a release's folder stands for: all validated clips, or its only split."""
    if (folder / "validated.tsv").is_file():
        return folder / "validated.tsv"
    tables = [folder / name for name in _SPLITS if (folder / name).is_file()]
    tables += folder.glob("ss-corpus-*.tsv")
    has_audio = any((folder / name).is_dir() for name in _AUDIO_FOLDERS)
    return tables[0] if len(tables) == 1 and has_audio else None


def with_release_files(part: Part, path: Path, encoding: str | None) -> Part:
    """Add what lies beside the table. Any other table passes unchanged."""
    table = part.table
    is_spontaneous = part.separator == "\t" and set(table.columns) >= _SPONTANEOUS_COLUMNS
    if not is_spontaneous and not is_header(table.columns, part.separator):
        return part
    # The first is where a clip is said to be missing from.
    folders = sorted((path.parent / name for name in _AUDIO_FOLDERS), key=lambda f: not f.is_dir())
    part = replace(part, folders=(*folders, *part.folders))
    if is_spontaneous:
        # Answers are released before anyone has transcribed them.
        part = replace(part, unclear_blanks=False)
        table = table.with_columns(pl.col("transcription").replace("", None))
        if "duration_ms" in table.columns and "duration" not in table.columns:
            milliseconds = pl.col("duration_ms").cast(pl.Float64, strict=False)
            table = table.with_columns(duration=pl.when(milliseconds > 0).then(milliseconds / 1000))
    if "gender" in table.columns:
        table = table.with_columns(pl.col("gender").replace(RENAMED))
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
