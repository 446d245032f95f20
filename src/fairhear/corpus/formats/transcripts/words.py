"""What every format of transcripts comes to: words, with any times, confidences and speakers."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import polars as pl

from fairhear.corpus.columns.audio_paths import AUDIO_EXTENSION
from fairhear.corpus.columns.identifiers import NOBODY, NUMBERED_SPEAKER
from fairhear.corpus.part import Part
from fairhear.notes import Note
from fairhear.table import ENTITIES, has_values

SCHEMA = {
    "word": pl.String,
    "start": pl.Float64,
    "end": pl.Float64,
    "confidence": pl.Float64,
    "speaker": pl.String,
    "side": pl.String,
    # The recording or clip.
    "file": pl.String,
    # True for ctm files, whose words may carry sclite's markup.
    "alternatives": pl.Boolean,
}
# Where a format has it, this numbers the turns. Otherwise a turn ends when the speaker changes.
TURN = "turn"
_NOT_METADATA = (*SCHEMA, "id", "middle", TURN, ENTITIES)
_TEXT = pl.col("word").filter(pl.col("word") != "").str.join(" ")
_NUMBERED = Note(
    "speakers-by-recording",
    "The speakers' numbers start again in each recording, so each recording's speakers were "
    "counted as other people.",
)


class Word(NamedTuple):
    """Or several words, where the times are a whole phrase's."""

    word: str
    start: float | None = None
    end: float | None = None
    confidence: float | None = None
    speaker: str | None = None
    side: str | None = None


def name_of(path: Path) -> str:
    """`a` for `a.json`, `a.nlp.gz`, `a.wav.srt` and `a.en-GB.vtt`."""
    name = re.sub(r"(?i)\.gz$", "", path.name)
    stem = re.sub(r"\.[a-z]{2}(-\w+)?\.(?i:srt|vtt)$|\.\w+$", "", name) or name
    return re.sub(f"(?<=.){AUDIO_EXTENSION}$", "", stem)


def of_file(path: Path, words: pl.DataFrame | Iterable[Word], *notes: Note) -> Part:
    """A file without words is a recording in which nothing was heard."""
    if not isinstance(words, pl.DataFrame):
        # Whole in one step, since a folder may have a file for each of many clips.
        name = name_of(path)
        rows = [(*word, name, False) for word in words] or [(*Word(""), name, False)]
        table, is_named = pl.DataFrame(rows, schema=SCHEMA, orient="row"), False
    elif words.is_empty():
        return of_file(path, [], *notes)
    else:
        is_named = "file" in words.columns
        table = complete(words if is_named else words.with_columns(file=pl.lit(name_of(path))))
    source = None if is_named else "file name"
    return Part(table, str(path), notes=notes, fixed_names=True, id_source=source, is_words=True)


def complete(words: pl.DataFrame) -> pl.DataFrame:
    """With every column of `SCHEMA`."""
    present = set(words.columns)
    return words.with_columns(
        pl.lit(False if name == "alternatives" else None, dtype).alias(name)
        for name, dtype in SCHEMA.items()
        if name not in present
    )


def together(parts: Sequence[Part], name: str) -> Part:
    """The words of several files."""
    return replace(
        parts[0],
        table=pl.concat([part.table for part in parts], how="diagonal_relaxed", rechunk=True),
        name=name,
        files=tuple(file for part in parts for file in part.files),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
        id_source=None,
    )


def with_ids(words: pl.DataFrame) -> pl.DataFrame:
    """Each file is an utterance, as in Kaldi's own ctm output, or each channel of a ctm's."""
    name = pl.col("file")
    if words["alternatives"].any():
        side = pl.col("side").str.to_lowercase()
        apart = pl.col("alternatives") & (side.n_unique().over("file") > 1)
        name = pl.when(apart).then(pl.format("{}-{}", "file", side)).otherwise("file")
    return words.with_columns(id=name)


def texts_by_id(words: pl.DataFrame) -> pl.DataFrame:
    """`id`, `hypothesis` and the mean `confidence`."""
    return words.group_by("id", maintain_order=True).agg(
        hypothesis=_TEXT, confidence=pl.mean("confidence")
    )


def as_rows(part: Part) -> Part:
    """As a corpus: a row for each turn or, without speakers, each file. Tables pass unchanged."""
    if not part.is_words:
        return part
    # pandas writes the speaker 1 as 1.0 if another is missing.
    words, notes = with_ids(part.table).with_columns(pl.col("speaker").str.strip_suffix(".0")), []
    turn = pl.col("speaker").forward_fill().over("id").rle_id()
    words = words.with_columns(pl.coalesce(TURN, turn) if TURN in words else turn.alias(TURN))
    others = [name for name in words.columns if name not in _NOT_METADATA]
    tags = [pl.col(ENTITIES).list.explode(empty_as_null=False).drop_nulls()]
    rows = words.group_by("id", TURN, maintain_order=True).agg(
        pl.first("speaker", "alternatives", *others),
        pl.mean("confidence"),
        *(tags if ENTITIES in words else ()),
        text=_TEXT,
        offset=pl.min("start"),
        duration=(pl.max("end") - pl.min("start")).round(9),
    )
    speaker = pl.when(~pl.col("speaker").str.contains(NOBODY)).then("speaker")
    is_numbered = speaker.str.contains(NUMBERED_SPEAKER)
    if rows.filter(is_numbered)["id"].n_unique() > 1:
        notes.append(_NUMBERED)
    # Also in a lone file, which may be read beside others.
    own = pl.when(is_numbered).then(pl.format("{}:{}", "id", "speaker")).otherwise(speaker)
    rows = rows.with_columns(speaker=own)
    if rows["id"].is_duplicated().any():
        number = (pl.int_range(pl.len()).over("id") + 1).cast(pl.String).str.zfill(4)
        name = pl.when(pl.col("id").is_duplicated()).then(pl.format("{}-{}", "id", number))
        rows = rows.with_columns(recording_id="id", id=pl.coalesce(name, "id"))
    else:
        rows = rows.drop("offset", "duration")
    unused = [name for name in rows.columns if not has_values(rows, name)]
    rows = rows.drop(TURN, *unused, *(() if rows["alternatives"].any() else ["alternatives"]))
    return replace(part.with_table(rows, *notes), is_words=False)
