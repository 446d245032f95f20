"""Choosing an output's format and calling its writer."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from fairhear.corpus.columns.roles import unused_name, usual_role
from fairhear.corpus.formats.manifests import audio_folder, kaldi_writer, lhotse, nemo
from fairhear.corpus.formats.tables import delimited, excel, json_records, keyed_text, parquet
from fairhear.corpus.formats.text_file import is_compressed, suffix_of
from fairhear.corpus.part import Written
from fairhear.errors import InputError
from fairhear.notes import Note
from fairhear.runtime.receipts import Receipt
from fairhear.table import (
    AUDIO_BYTES,
    COMMAND,
    has_audio,
    has_speakers,
    has_values,
    metadata_columns,
)

_MANIFESTS = {
    "kaldi": kaldi_writer.write,
    "nemo": nemo.write,
    "lhotse": lhotse.write,
    "audiofolder": audio_folder.write,
}
_TABLES: dict[str, Callable[[pl.DataFrame, Path], None]] = {
    "csv": partial(delimited.write, separator=","),
    "tsv": partial(delimited.write, separator="\t"),
    "xlsx": excel.write,
    "json": json_records.write_array,
    "jsonl": json_records.write_lines,
    "parquet": parquet.write,
}
FORMATS = (*_MANIFESTS, *_TABLES, "text")
RECEIPT = ".fairhear"


def write_corpus(table: pl.DataFrame, out: str | Path, to: str | None = None) -> Written:
    """Write the file or folder `out`. Rows whose audio is needed and unusable go in the ledger."""
    out = Path(out)
    to = format_for(table, out, to)
    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is a folder with files in it. Choose another name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    if "speaker" in table.columns and not has_speakers(table):
        table = table.drop("speaker")
    if to == "text":
        return keyed_text.write(table, out)
    notes: list[Note] = []
    if to not in ("kaldi", "lhotse"):
        table, notes = _without_role_names(table)
    written = _write_table(table, out, to) if to in _TABLES else _MANIFESTS[to](table, out)
    if out.is_dir():
        Receipt.of(out, files_in(out)).write(out / RECEIPT)
    if to in _MANIFESTS and has_values(table, "alternatives") and table["alternatives"].any():
        text = "The text keeps sclite's markup, such as { a / the }. Trainers see words."
        notes.append(Note("markup-kept", text))
    return replace(written, notes=(*written.notes, *notes))


def _without_role_names(table: pl.DataFrame) -> tuple[pl.DataFrame, list[Note]]:
    """Metadata called `sentence` or `path` would be taken for the text or audio when read back."""
    names = {name: unused_name(name, table) for name in metadata_columns(table) if usual_role(name)}
    texts = (f"The metadata column {old} was written as {new}." for old, new in names.items())
    return table.rename(names), [Note("column-renamed", text) for text in texts]


def format_for(table: pl.DataFrame, out: Path, to: str | None) -> str:
    """The format asked for, or else the one that the name implies."""
    suffix = suffix_of(out)[1:]
    if to is not None and to.lower() not in FORMATS:
        raise InputError(f"--to {to}: choose one of {', '.join(FORMATS)}.")
    if to is not None:
        to = to.lower()
        # Formats are recognised by name when read, so a misleading name could not be read back.
        alike = ({"csv", "tsv"}, {"json", "jsonl", "nemo", "lhotse"})
        if suffix in _TABLES and to != suffix and not any({to, suffix} <= kin for kin in alike):
            raise InputError(f"--to {to} does not fit the name {out.name}. Change one of them.")
    elif suffix in ("json", "jsonl") and has_audio(table) and "cuts" in out.name:
        to = "lhotse"
    elif suffix == "json" and has_audio(table):
        to = "nemo"
    elif suffix in _TABLES:
        to = suffix
    elif suffix == "txt" or out.name == "text":
        to = "text"
    elif not suffix and not is_compressed(out):
        to = "kaldi"
    else:
        raise InputError(f"{out.name} implies no format. Add --to with: {', '.join(FORMATS)}.")
    if to in ("xlsx", "parquet") and (suffix not in (to, "pq") or is_compressed(out)):
        raise InputError(f"The name of a {to} file must end in .{to}, unlike {out.name}.")
    return to


def files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir())
    return sorted(path.relative_to(folder).as_posix() for path in files if path.name != RECEIPT)


def _write_table(table: pl.DataFrame, out: Path, to: str) -> Written:
    notes = []
    if has_values(table, COMMAND):
        text = "Audio commands were written as text. They are never run from a table."
        notes.append(Note("commands-as-text", text))
    table = table.drop(COMMAND, strict=False)
    if AUDIO_BYTES in table.columns and to != "parquet":
        table = table.drop(AUDIO_BYTES, "audio")
        text = "The audio inside the corpus was left out. Parquet and audiofolder keep it."
        notes.append(Note("audio-not-written", text))
    _TABLES[to](table, out)
    return Written(tuple(notes))
