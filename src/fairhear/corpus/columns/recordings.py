"""The columns that tell which recording a row is from."""

import re

import polars as pl

from fairhear.corpus.columns.roles import folded
from fairhear.table import CLIP_COLUMNS, columns_among, has_values

# Kaldi's own name for a recording, where reco2file_and_channel gives it another.
KALDI_RECORDING = "kaldi_recording_id"
SURELY_RECORDINGS = ("in_recording", "recording_id", KALDI_RECORDING, "cut_id", "audio")
RECORDING_NAME = re.compile(
    r"(recording|call|conv|conversation|dialog|dialogue|meeting|interview|episode|session|video)"
    r"(?P<id>_?(id|no|num|number|key|name))?|(?P<sure>file_?id|in_recording)"
)


def recording_columns(table: pl.DataFrame) -> list[str]:
    """Those that may tell a row's recording, the likeliest first."""
    guessed = (name for name in table.columns if RECORDING_NAME.fullmatch(folded(name)))
    return [
        name
        for name in dict.fromkeys(columns_among(table, *SURELY_RECORDINGS, *guessed))
        if table.schema[name] == pl.String or table.schema[name].is_integer()
        if name != "cut_id" or table[name].drop_nulls().is_duplicated().any()
        if name != "audio" or _has_segments(table)
    ]


def _has_segments(table: pl.DataFrame) -> bool:
    """Rows that share a file may as well be copies."""
    if not has_values(table, "offset") or table["audio"].n_unique() == table.height:
        return False
    return table["audio"].n_unique() < table.n_unique(columns_among(table, *CLIP_COLUMNS))
