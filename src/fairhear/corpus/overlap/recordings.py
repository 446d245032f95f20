"""Which rows of two corpora hold the same recording, whatever it is called and wherever it lies."""

import hashlib
import io
import os
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path

import polars as pl

from fairhear.table import AUDIO_BYTES, COMMAND, column_or_null

_SAMPLE_BYTES = 4096
# A path or command, or the bytes that a table holds.
Source = str | bytes


def recording_numbers(*tables: pl.DataFrame) -> list[pl.Series]:
    """For each row of each table, a number that is equal for one file and for equal bytes."""
    rows = [_sources(table) for table in tables]
    groups = [{each for each in sources if each} for sources in rows]
    # Each step costs more, so it sees only what the last left alike in several tables.
    keys: dict[Source, Hashable] = {each: None for group in groups for each in group}
    alike = set(keys)
    for describe in (_size, _sample, _digest):
        found = _described(alike, describe, keys)
        seen = [{found[each] for each in group if each in found} for group in groups]
        shared = set.intersection(*seen)
        alike = {each for each, key in found.items() if key in shared}
        keys |= found
    numbers: dict[Hashable, int] = {}
    number_of = {
        each: numbers.setdefault(keys[each] if each in alike else _place(each), len(numbers))
        for each in keys
    }
    return [pl.Series([number_of.get(each or "") for each in own], dtype=pl.Int64) for own in rows]


def is_file_audio(table: pl.DataFrame) -> pl.Series:
    """False for a row without audio, and for one whose audio comes from a command."""
    audio, command = (column_or_null(table, name, pl.String) for name in ("audio", COMMAND))
    return table.with_columns((audio.is_not_null() & command.is_null()).alias("id"))["id"]


def _sources(table: pl.DataFrame) -> list[Source | None]:
    embedded = column_or_null(table, AUDIO_BYTES, pl.Binary)
    rows = table.select("id", embedded, column_or_null(table, "audio", pl.String))
    return [content or audio for _, content, audio in rows.iter_rows()]


def _described(
    sources: set[Source], describe: Callable[[Source], Hashable], before: dict[Source, Hashable]
) -> dict[Source, Hashable]:
    """Leaves out what cannot be read, which only its path can match."""
    found: dict[Source, Hashable] = {}
    for each in sources:
        with suppress(OSError, ValueError):
            if description := describe(each):
                found[each] = before[each], description
    return found


def _size(source: Source) -> int:
    return len(source) if isinstance(source, bytes) else Path(source).stat().st_size


def _sample(source: Source) -> int:
    with _open(source) as file:
        file.seek(_size(source) // 2)
        return hash(file.read(_SAMPLE_BYTES))


def _digest(source: Source) -> bytes:
    with _open(source) as file:
        return hashlib.file_digest(file, "sha256").digest()


def _open(source: Source) -> io.BytesIO | io.BufferedReader:
    return io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb")


def _place(source: Source) -> Source:
    """The audio may be on another machine, and its paths still tell."""
    return source if isinstance(source, bytes) else os.path.normpath(source)
