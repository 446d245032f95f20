"""Reading Kaldi data directories."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from fairhear.corpus.columns.recordings import KALDI_RECORDING
from fairhear.corpus.formats.tables.keyed_text import read_pairs
from fairhear.corpus.formats.text_file import TextFile, read_text
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted
from fairhear.notes import Note
from fairhear.table import COMMAND, column_or_null, has_values

IN_OWN_FILES = ("id", "speaker", "audio", "offset", "duration", "text", "recording_id", COMMAND)
# What a corpus can hold and Kaldi cannot: a subfolder for the rows without a transcript, an ending
# for a file that lacks some rows, and a value in utt2channel for all channels together.
UNTRANSCRIBED, PARTIAL, MIX = "untranscribed", ".partial", "mix"

_METADATA_FILE = re.compile(r"(utt|spk)2([^.~]+)")
_COLUMN_OF_FILE = {"utt2spk": "speaker", "utt2dur": "duration", "spk2dur": "speaker_duration"}
_SEGMENT = r"^(?<recording_id>\S+)\s+(?<offset>\S+)\s+(?<end>\S+)(?:\s+(?<channel>\d+))?$"
_CHANNEL = rf"^(\d+|[ABab]|{MIX})$"
_FILE_AND_SIDE = r"^(?<file>\S+)\s+(?<side>\S+)$"


def is_directory(folder: Path) -> bool:
    return any(_file(folder, name) for name in ("text", "wav.scp", "utt2spk"))


def read(folder: Path, encoding: str | None) -> Part:
    part = _read_directory(folder, encoding)
    if not is_directory(folder / UNTRANSCRIBED):
        return part
    rest = _read_directory(folder / UNTRANSCRIBED, encoding)
    table = pl.concat([part.table, rest.table], how="diagonal_relaxed")
    return replace(part.with_table(table, *rest.notes), files=(*part.files, *rest.files))


def _read_directory(folder: Path, encoding: str | None) -> Part:
    notes: list[Note] = []
    files: list[Path] = []

    def load(path: Path) -> TextFile:
        file = read_text(path, encoding)
        notes.extend(file.notes)
        files.append(path)
        return file

    def pairs(name: str, key: str, value: str) -> pl.DataFrame | None:
        return read_pairs(load(path), key, value) if (path := _file(folder, name)) else None

    speakers = pairs("utt2spk", "id", "speaker")
    if speakers is None and (groups := pairs("spk2utt", "speaker", "id")) is not None:
        speakers = groups.with_columns(pl.col("id").str.extract_all(r"\S+")).explode("id")
        speakers = speakers.drop_nulls()
    segments = _file(folder, "segments")
    sounds = pairs("wav.scp", "recording_id" if segments else "id", "audio")
    if segments:
        places = _read_segments(load(segments))
        sounds = places if sounds is None else _join(places, sounds, "recording_id")

    table, *others = (t for t in (pairs("text", "id", "text"), speakers, sounds) if t is not None)
    for other in others:
        table = _join(table, other, "id", keep_all=True)
    for name, key, column in _metadata_files(folder):
        if key not in table.columns:
            raise InputError(f"{folder} has {name} but no utt2spk to tell who speaks. Add one.")
        values = read_pairs(load(_file(folder, name) or folder / name), key, "value")
        if column != "hypothesis":
            values = values.with_columns(pl.col("value").replace("", None))
        if column == "channel" and not values["value"].str.contains(_CHANNEL).all():
            column = "source_channel"
        found = _join(table[[key]], values, key)["value"]
        if unused := values.height - table[key].filter(found.is_not_null()).n_unique():
            text = f"{name} has {counted(unused, 'line')} with no value or no such id."
            notes.append(Note("unused-metadata-lines", text))
        # What `segments` or an `utt2*` file says comes first.
        table = table.with_columns(
            (table[column].fill_null(found) if column in table.columns else found).alias(column)
        )
    if sides := _file(folder, "reco2file_and_channel"):
        table = _with_sides(table, load(sides), "recording_id" if segments else "id")
    table = _with_first_channel(table)
    if "audio" in table.columns and table["audio"].str.ends_with("|").any():
        table = table.with_columns(
            pl.when(pl.col("audio").str.ends_with("|")).then(False).alias(COMMAND)
        )
    folders = (folder, folder.resolve().parent)
    return Part(table, str(folder), folders, tuple(files), tuple(notes), fixed_names=True)


def _with_first_channel(table: pl.DataFrame) -> pl.DataFrame:
    """Kaldi's tools do not mix the channels of a file."""
    channel = column_or_null(table, "channel", pl.String)
    if "audio" in table.columns:
        channel = channel.fill_null("0")
    table = table.with_columns(channel.replace(MIX, None))
    return table if has_values(table, "channel") else table.drop("channel")


def _with_sides(table: pl.DataFrame, file: TextFile, key: str) -> pl.DataFrame:
    """The names by which ctm and stm files know each recording. They do not select audio."""
    names = read_pairs(file, key, "fields")
    names = names.select(key, pl.col("fields").str.extract_groups(_FILE_AND_SIDE).struct.unnest())
    file.reject(file.lines().filter(names["file"].is_null()), "a recording, a file and a channel")
    # Where each recording is a file of its own, a ctm may call its one channel A or 1.
    if (names["file"] == names[key]).all():
        return table
    found = _join(table[[key]], names, key)
    if key != "id":
        table = table.with_columns(pl.col(key).alias(KALDI_RECORDING))
    return table.with_columns(
        recording_id=found["file"].fill_null(table[key]), recording_side=found["side"]
    )


def _file(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)


def _metadata_files(folder: Path) -> Iterator[tuple[str, str, str]]:
    """Each file's name, the column that it is keyed by, and the column that it fills."""
    names = {path.name.removesuffix(".gz") for path in folder.iterdir() if path.is_file()}
    for name in sorted(names - {"utt2spk", "spk2utt"}, key=lambda name: (name[0] == "s", name)):
        usual = name.removesuffix(PARTIAL)
        if found := _METADATA_FILE.fullmatch(usual):
            column = _COLUMN_OF_FILE.get(usual, unquote(found[2]))
            if column in IN_OWN_FILES and usual != "utt2dur":
                column = f"source_{column}"
            yield name, "id" if found[1] == "utt" else "speaker", column


def _join(
    table: pl.DataFrame, other: pl.DataFrame, key: str, *, keep_all: bool = False
) -> pl.DataFrame:
    if table[key].equals(other[key]):
        return table.hstack(other.drop(key))
    if keep_all:
        return table.join(other, on=key, how="full", coalesce=True, maintain_order="left_right")
    return table.join(other, on=key, how="left", maintain_order="left")


def _read_segments(file: TextFile) -> pl.DataFrame:
    rows = read_pairs(file, "id", "fields")
    rows = rows.select("id", pl.col("fields").str.extract_groups(_SEGMENT).struct.unnest())
    rows = rows.with_columns(pl.col("offset", "end").cast(pl.Float64, strict=False))
    start, end = pl.col("offset"), pl.col("end")
    fine = rows.select((start >= 0) & ((end >= start) | (end == -1))).to_series().fill_null(False)
    if not fine.all():
        file.reject(file.lines().filter(~fine), "id, recording, start, and a later end or -1")
    rows = rows.with_columns(duration=pl.when(end != -1).then((end - start).round(9))).drop("end")
    return rows if has_values(rows, "channel") else rows.drop("channel")
