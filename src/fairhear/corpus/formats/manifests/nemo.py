"""Writing NeMo manifests. They are JSON Lines with usual names, and are read as such."""

from pathlib import Path

import polars as pl

from fairhear.audio.clips import require_audio_files
from fairhear.corpus.columns.roles import unused_name
from fairhear.corpus.durations import SECONDS, with_seconds
from fairhear.corpus.formats.tables.json_records import write_records
from fairhear.corpus.formats.text_file import is_compressed
from fairhear.corpus.part import Written
from fairhear.errors import InputError
from fairhear.notes import Note
from fairhear.table import COMMAND, has_values

_KEYS = {"audio": "audio_filepath", "hypothesis": "pred_text", "channel": "channel_selector"}


def write(table: pl.DataFrame, path: Path) -> Written:
    if is_compressed(path):
        raise InputError("NeMo cannot read a compressed manifest. Leave .gz off the name.")
    require_audio_files(table, "NeMo")
    if has_values(table, COMMAND):
        raise InputError(
            "NeMo points to audio files, and this corpus makes its audio with commands. "
            "Convert it --to audiofolder first, with --allow-commands."
        )
    table, ledger = with_seconds(table, "the corpus")
    table = table.with_columns(duration=SECONDS).drop(SECONDS)
    notes = []
    if has_values(table, "offset") and "sampling_rate" in table.columns:
        # Given a sampling rate, NeMo's Lhotse loader takes the duration for the whole file's.
        name = unused_name("sampling_rate", table)
        table = table.rename({"sampling_rate": name})
        text = f"NeMo misreads sampling_rate beside an offset, so it was written as {name}."
        notes.append(Note("column-renamed", text))
    write_records(table.rename(_KEYS, strict=False).iter_rows(named=True), path)
    return Written(tuple(notes), ledger)
