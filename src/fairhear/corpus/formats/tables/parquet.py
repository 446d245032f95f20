"""Parquet, including the Hugging Face Hub's shards with the audio inside."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.corpus.formats.tables.json_records import as_cells
from fairhear.corpus.part import Part
from fairhear.errors import InputError, first_few
from fairhear.runtime import limits
from fairhear.table import AUDIO_BYTES

_SHARD_NUMBER = re.compile(r"[-_.]?\d+(-of-\d+)?(-[0-9a-f-]{8,})?$")


def shards_in(folder: Path) -> list[Path]:
    shards = sorted(folder.glob("*.parquet")) or sorted(folder.glob("data/*.parquet"))
    splits = sorted({_SHARD_NUMBER.sub("", shard.stem) for shard in shards})
    if len(splits) > 1:
        raise InputError(
            f"{folder} holds several sets of Parquet files: {first_few(splits)}. "
            f"Name the files to read, as in {shards[0].parent / splits[0]}*.parquet."
        )
    return shards


def read(shards: Sequence[Path], source: Path) -> Part:
    try:
        scans = [pl.scan_parquet(shard, glob=False, hive_partitioning=False) for shard in shards]
        rows = sum(scan.select(pl.len()).collect().item() for scan in scans)
        limits.check_shape(source, rows, len(scans[0].collect_schema()))
        described = [pl.read_parquet_metadata(shard).get("huggingface") for shard in shards]
        table = pl.concat(map(with_class_names, scans, described), how="diagonal_relaxed").collect()
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{source} cannot be read as Parquet ({str(error).splitlines()[0]}). "
            "If it is cut off, or a Git LFS pointer, download it again."
        ) from None
    table = table.drop("__index_level_0__", strict=False)
    return Part(table, str(source), folders=(shards[0].parent,), files=tuple(shards))


def with_class_names(table: pl.LazyFrame, description: str | bytes | None) -> pl.LazyFrame:
    """Hugging Face stores a ClassLabel as a number, -1 if unknown, and its names as metadata."""
    try:
        features = dict(json.loads(description or "")["info"]["features"])
    except (ValueError, KeyError, TypeError):
        return table
    for name, dtype in table.collect_schema().items():
        feature = features.get(name)
        if isinstance(dtype, pl.List) and isinstance(feature, dict):
            if names := _class_names(feature.get("feature"), dtype.inner):
                named = pl.element().cast(pl.String).replace(names)
                table = table.with_columns(pl.col(name).list.eval(named))
        elif names := _class_names(feature, dtype):
            table = table.with_columns(pl.col(name).cast(pl.String).replace(names))
    return table


def _class_names(feature: Any, dtype: Any) -> dict[str, str | None]:
    if not isinstance(feature, dict) or feature.get("_type") != "ClassLabel":
        return {}
    names = {str(number): str(name) for number, name in enumerate(feature.get("names") or ())}
    return {**names, "-1": None} if dtype.is_integer() else {}


def write(table: pl.DataFrame, path: Path) -> None:
    if AUDIO_BYTES in table.columns:
        table = table.with_columns(audio=pl.struct(bytes=AUDIO_BYTES, path="audio"))
        table = table.drop(AUDIO_BYTES)
    # Parquet has no type for an object without keys, which JSON allows.
    hollow = [name for name, dtype in table.schema.items() if repr(pl.Struct([])) in repr(dtype)]
    table.with_columns(as_cells(table.select(hollow)).get_columns()).write_parquet(path)
