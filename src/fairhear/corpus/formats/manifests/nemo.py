"""Writing NeMo manifests. They are JSON Lines with usual names, and are read as such."""

from pathlib import Path

import polars as pl

from fairhear.corpus.columns.roles import unused_name
from fairhear.corpus.formats.tables.json_records import write_records
from fairhear.corpus.formats.text_file import is_compressed
from fairhear.corpus.formats.written import Written, for_each_clip, require_audio_files
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.table import COMMAND, column_or_null, has_values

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
    table = table.with_columns(column_or_null(table, "duration", pl.Float64))
    ledger = Ledger()
    if table["duration"].has_nulls():
        table, seconds, ledger = for_each_clip(table, lambda clip: clip.seconds())
        table = table.with_columns(duration=pl.Series(seconds, dtype=pl.Float64))
    notes = []
    if has_values(table, "offset") and "sampling_rate" in table.columns:
        # Given a sampling rate, NeMo's Lhotse loader takes the duration for the whole file's.
        name = unused_name("sampling_rate", table)
        table = table.rename({"sampling_rate": name})
        notes.append(f"NeMo misreads sampling_rate beside an offset, so it was written as {name}.")
    write_records(table.rename(_KEYS, strict=False).iter_rows(named=True), path)
    return Written(tuple(notes), ledger)
