"""From a reader's rows to the corpus table: roles, ids, types and paths."""

import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import polars as pl

from fairhear.corpus.columns.audio_paths import absolute, ids_from_audio
from fairhear.corpus.columns.cells import as_name, as_number, is_label, typed
from fairhear.corpus.columns.roles import (
    ColumnChoices,
    folded,
    plain_name,
    unused_name,
    usual_role,
    with_roles,
)
from fairhear.corpus.columns.zip_codes import zip_notes
from fairhear.corpus.part import Part
from fairhear.errors import InputError, first_few, itemised
from fairhear.runtime import limits
from fairhear.table import (
    AUDIO_BYTES,
    COMMAND,
    ENTITIES,
    ENTITIES_TYPE,
    ROLES,
    column_or_null,
    has_values,
    repeated,
)

_STARTS = ("start", "start_time", "begin", "begin_time")
_ENDS = ("end", "end_time", "stop")


def as_corpus(part: Part, choices: ColumnChoices) -> Part:
    columns = (values.alias(plain_name(values.name)) for values in part.table)
    part = with_embedded_audio(part.with_table(_with_entities(pl.DataFrame(columns))))
    sources = {role: choices.find(role, part) for role in ROLES}
    if recording := choices.chosen("recording", part.table.columns):
        # Beside the column itself, whose name joins and conditions may use.
        part = part.with_table(part.table.with_columns(in_recording=pl.col(recording)))
    sources["zip"] = choices.chosen("zip", part.table.columns) or None
    for role in ("channel", "confidence", "alternatives", "duration"):
        name = sources[role]
        located = role == "duration" and sources["offset"] is not None
        guessed = not choices.chosen(role, part.table.columns)
        if name and guessed and not located and is_label(part.table[name], role):
            sources[role] = None
            kept = unused_name(name, part.table) if name == role else name
            note = f"The column {name} holds labels, so it is metadata, named {kept}."
            part = part.with_note("role-name-is-metadata", note)
    if not any(sources[role] for role in ("id", "audio", "text", "hypothesis")):
        raise InputError(
            f"{part.name} has no id, audio or text column among {part.listed_columns}. Give it a "
            "header row such as id, speaker, text, or name its columns as in --column text=NAME."
        )
    part = standardise(part, sources)
    if choices.speaker_is_id and not has_values(part.table, "speaker"):
        # Every corpus has ids, whatever its file calls them.
        return part.with_table(part.table.with_columns(speaker="id"))
    return part


def _with_entities(table: pl.DataFrame) -> pl.DataFrame:
    """Tags as `convert` writes them. Any other column of that name is the user's metadata."""
    if ENTITIES not in table.columns:
        return table
    tags = table[ENTITIES]
    with suppress(pl.exceptions.PolarsError):
        if tags.dtype == pl.String:
            tags = tags.replace("", None).str.json_decode(ENTITIES_TYPE)
        fields = tags.explode().struct.unnest()["kind", "text"]
        if fields.null_count().row(0) == (tags.explode().null_count(),) * 2:
            return table.with_columns(tags.cast(ENTITIES_TYPE))
    return table.rename({ENTITIES: unused_name(ENTITIES, table)})


def standardise(part: Part, sources: Mapping[str, str | None]) -> Part:
    """`sources` names the column that plays each role."""
    limits.check_shape(part.name, *part.table.shape)
    table = with_roles(part.table, sources)
    if not part.fixed_names:
        table = table.drop(COMMAND, strict=False)
    part = _with_segment_times(part.with_table(table))

    key = "id" if "id" in table.columns else "audio" if "audio" in table.columns else "position"
    part = replace(part, key=key)
    part = part.with_table(part.table.with_columns(id=_names_of_rows(part)))
    table = typed(part)
    if key == "audio":
        table = table.with_columns(ids_from_audio(table))
    _check_unique(table["id"], part)
    if "audio" in table.columns and AUDIO_BYTES not in table.columns:
        table = table.with_columns(absolute(table["audio"], part.folders))
    return part.with_table(table, *zip_notes(part.table, table))


def with_embedded_audio(part: Part) -> Part:
    """Split the `{bytes, path}` column of a Hugging Face table into a name and the bytes."""
    table = part.table
    if table.schema.get(AUDIO_BYTES, pl.Binary) != pl.Binary:
        table = table.rename({AUDIO_BYTES: unused_name(AUDIO_BYTES, table)})
    name = next(
        (name for name, dtype in table.schema.items() if _is_audio_struct(name, dtype)), None
    )
    if name is None:
        return part.with_table(table)
    fields = table[name].struct.unnest()
    paths, content = fields.with_columns(
        column_or_null(fields, "path", pl.String).cast(pl.String),
        column_or_null(fields, "bytes", pl.Binary).cast(pl.Binary),
    )["path", "bytes"]
    if _has_samples(fields.schema) and "bytes" not in fields:
        content = pl.Series(map(_as_wav, fields["array"], fields["sampling_rate"]), dtype=pl.Binary)
    table = table.with_columns(paths.alias(name), content.alias(AUDIO_BYTES))
    # Beside it, `path` or `file` tells where the audio lay on the uploader's machine.
    stale = [other for other in ("path", "file") if other in table.columns and other != name]
    table = table.with_columns(pl.coalesce(name, *stale))
    table = table.rename({other: f"source_{other}" for other in stale})
    if not has_values(table, AUDIO_BYTES):
        table = table.drop(AUDIO_BYTES)
    elif table[name].has_nulls() or len(repeated(table[name])):
        numbered = pl.format("{}-{}", pl.row_index() + 1, pl.col(name).fill_null("audio"))
        table = table.with_columns(numbered.alias(name))
    return part.with_table(with_roles(table, {"audio": name}))


def _is_audio_struct(name: str, dtype: pl.DataType) -> bool:
    fields = dtype.to_schema() if isinstance(dtype, pl.Struct) else {}
    if usual_role(name) == "audio" and ("path" in fields or "bytes" in fields):
        return True
    return ("path" in fields and "bytes" in fields) or _has_samples(fields)


def _has_samples(fields: Mapping[str, object]) -> bool:
    """Hugging Face's decoded audio, which a data set keeps once it has been through `map`."""
    is_mono = fields.get("array") in (pl.List(pl.Float32), pl.List(pl.Float64))
    return is_mono and "sampling_rate" in fields


def _as_wav(samples: pl.Series | None, rate: int | None) -> bytes | None:
    import soundfile

    if samples is None or not rate or rate < 0:
        return None
    file = io.BytesIO()
    soundfile.write(file, samples.to_numpy(), int(rate), "FLOAT", format="WAV")
    return file.getvalue()


def _with_segment_times(part: Part) -> Part:
    """Rows that share a file and have `start` and `end` are its segments."""
    table = part.table
    if part.fixed_names or "offset" in table.columns or "audio" not in table.columns:
        return part
    start, end = time_columns(table)
    # With a file per row, the times more likely tell where each was cut from.
    if start is None or not len(repeated(as_name(table["audio"], part).drop_nulls())):
        return part
    table = table.rename({start: "offset"})
    if end is not None and "duration" not in table.columns:
        begins, ends = (as_number(table[name], part.separator) for name in ("offset", end))
        if ends.null_count() > table[end].null_count():
            raise InputError(f"{part.name}: the column {end!r} must hold seconds, such as 12.5.")
        table = table.drop(end).with_columns(duration=(ends - begins).round(9))
    return part.with_table(table)


def time_columns(table: pl.DataFrame) -> tuple[str | None, str | None]:
    """The columns that are named like a start and an end."""
    start, end = (
        next((name for name in table.columns if folded(name) in names), None)
        for names in (_STARTS, _ENDS)
    )
    return start, end


def _names_of_rows(part: Part) -> pl.Series:
    if part.key == "position":
        return pl.int_range(1, part.table.height + 1, eager=True).cast(pl.String)
    names = as_name(part.table[part.key], part)
    if names.has_nulls():
        row = names.is_null().arg_true()[0]
        cells = [str(cell)[:40] for cell in part.table.row(row) if cell not in (None, "")]
        raise InputError(
            f"{part.name}: data row {row + 1} has no {part.key} (it holds "
            f"{first_few(cells)}). Give it one, or delete the row."
        )
    return names


def _check_unique(ids: pl.Series, part: Part) -> None:
    if len(twice := repeated(ids)):
        what = "id" if part.key == "id" else "audio path"
        raise InputError(
            f"{part.name} repeats {itemised(twice, what)}. "
            "Remove the repeats, or name a column of unique ids with --column id=NAME. For the "
            "turns of a recording, name its column with --column recording=NAME."
        )
