"""Several files read as one."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.audio_paths import ids_from_audio
from fairhear.corpus.columns.roles import folded
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, first_few
from fairhear.notes import Note
from fairhear.runtime import limits
from fairhear.table import has_speakers, has_values, repeated

_OWN_IDS = "Give each utterance once, under an id of its own."


def stacked(parts: Sequence[Part], advice: str = _OWN_IDS) -> Part:
    """With the marks of blank cells. `advice` says what to do about ids that repeat."""
    parts = [blanks.with_marks(part) for part in parts]
    if len(parts) == 1:
        return parts[0]
    name = " + ".join(part.name for part in parts)
    limits.check_shape(name, sum(part.table.height for part in parts), 1)
    if len(repeated(pl.concat(part.table["id"] for part in parts))):
        parts = [_with_ids_apart(part, number) for number, part in enumerate(parts, 1)]
    table = concatenated([part.table for part in parts], name)
    if "alternatives" in table.columns:
        table = table.with_columns(pl.col("alternatives").fill_null(False))
    if len(twice := repeated(table["id"])):
        raise InputError(
            f"{name} have {counted(len(twice), 'id')} in common: {first_few(twice)}. {advice}"
        )
    notes = [note for part in parts for note in part.notes]
    named = [part.table for part in parts if has_values(part.table, "speaker")]
    speakers = [each["speaker"].drop_nulls().unique() for each in named]
    if speakers and (shared := len(repeated(pl.concat(speakers)))):
        text = (
            f"{counted(shared, 'speaker id')} found in more than one corpus, "
            "and taken to mean the same person in each."
        )
        notes.append(Note("speakers-in-several-corpora", text))
    keys = {part.key for part in parts}
    key = "position" if "position" in keys else "recording" if keys == {"recording"} else "id"
    folders = tuple(folder for part in parts for folder in part.folders)
    return replace(
        parts[0],
        table=table,
        name=name,
        notes=tuple(notes),
        key=key,
        folders=folders,
        id_source=None,
    )


def concatenated(tables: Sequence[pl.DataFrame], name: str) -> pl.DataFrame:
    """`Gender` in one table and `gender` in a later one are one column."""
    alike: list[pl.DataFrame] = []
    for table in tables:
        earlier = [column for each in alike for column in each.columns]
        ours = {folded(column): column for column in earlier if column not in table.columns}
        theirs = {folded(column): column for column in table.columns if column not in earlier}
        alike.append(table.rename({theirs[key]: ours[key] for key in ours.keys() & theirs.keys()}))
    try:
        return pl.concat(alike, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{name} hold different kinds of value in one column "
            f"({str(error).splitlines()[0]}). Rename it in one of them."
        ) from None


def _with_ids_apart(part: Part, number: int) -> Part:
    """Ids that were made up from positions or relative paths can be made to differ."""
    table, ids = part.table, part.table["id"]
    if part.key == "position":
        ids = f"{number}:" + ids
    elif part.key == "audio" and "audio" in table.columns:
        ids = ids_from_audio(table)
    if "speaker" in table.columns and not has_speakers(table):
        table = table.with_columns(speaker=pl.when(pl.col("speaker").is_not_null()).then(ids))
    return part.with_table(table.with_columns(id=ids))
