"""SegLST, the format of MeetEval and the CHiME challenges: a JSON list of sessions' segments."""

import re

import polars as pl

from fairhear.corpus.formats.tables.json_records import records, to_table
from fairhear.corpus.formats.text_file import TextFile
from fairhear.corpus.formats.transcripts import words
from fairhear.corpus.formats.transcripts.phrases import number
from fairhear.corpus.part import Part
from fairhear.errors import InputError
from fairhear.table import RESERVED

_OWN = ("session_id", "words", "speaker", "start_time", "end_time", "confidence")


def looks_like(file: TextFile) -> bool:
    first = re.match(rb"\s*\[\s*\{[^{}]*", file.data)
    keys = (rb'"session_id"\s*:', rb'"words"\s*:\s*"')
    return bool(first and all(re.search(key, first[0]) for key in keys))


def read(file: TextFile) -> Part:
    """Each segment is a turn. Its other keys are metadata."""
    segments, rows = list(records(file)), []
    for place, segment in enumerate(segments, 1):
        try:
            start, end, confidence = (number(segment.get(key)) for key in _OWN[3:])
            if not isinstance(segment["words"], str) or segment["session_id"] is None:
                raise TypeError
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f"{file.path}, segment {place}: expected a session_id, words as text, and any "
                "start_time and end_time in seconds."
            ) from None
        speaker = None if segment.get("speaker") is None else str(segment["speaker"])
        rows.append((segment["words"].strip(), start, end, confidence, speaker))
    schema = {name: words.SCHEMA[name] for name in words.Word._fields[:5]}
    others = to_table(segments, str(file.path)).drop(_OWN, strict=False)
    taken = (*RESERVED, *words.SCHEMA, words.TURN, "middle")
    table = pl.DataFrame(rows, schema=schema, orient="row").with_columns(
        *(each.alias(f"source_{each.name}") if each.name in taken else each for each in others),
        pl.row_index(words.TURN),
        file=pl.Series([str(segment["session_id"]).strip() for segment in segments]),
    )
    order = ["file"] if table["start"].has_nulls() else ["file", "start"]
    return words.of_file(file.path, table.sort(order, maintain_order=True))
