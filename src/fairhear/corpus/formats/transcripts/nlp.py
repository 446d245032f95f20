"""Rev's `.nlp` files: a token on each line, with its speaker, times and entity tags."""

import json
import re
from pathlib import Path

import polars as pl

from fairhear.corpus.formats.text_file import TextFile, read_text
from fairhear.corpus.formats.transcripts import words
from fairhear.corpus.part import Part
from fairhear.errors import InputError
from fairhear.notes import Note
from fairhear.table import ENTITIES, has_values

_HEADER = re.compile(rb'(?i)\s*"?token"? *\|')
_SIDECAR = ".wer_tag.json"
_NUMBERS = {"ts": "start", "endts": "end", "confidence": "confidence"}
_READ = ("token", "speaker", "punctuation", "tags", "wer_tags", *_NUMBERS)
# Rev's mark on a token that it could not classify.
_NO_ENTITY = "FALLBACK"
_SIGNS = Note(
    "signs-in-punctuation",
    "The punctuation column of the .nlp files holds % signs. As the format prescribes, that "
    "column is not scored, so they count as missing.",
)


def looks_like(file: TextFile) -> bool:
    return bool(_HEADER.match(file.data))


def is_sidecar(path: Path) -> bool:
    """Entity tags, or the verbalisations that Rev publishes beside them."""
    return path.name.lower().removesuffix(".gz").endswith((_SIDECAR, ".norm.json"))


def read(file: TextFile) -> Part:
    lines = file.lines()
    if lines.is_empty():
        return words.of_file(file.path, [])
    if not looks_like(file):
        file.reject(lines, "a header such as token|speaker|ts|endTs|punctuation|case|tags")
    header = [name.strip('" ').lower() for name in lines["line"][0].split("|")]
    is_read = [name in _READ and name not in header[:at] for at, name in enumerate(header)]
    names = [name if is_read[at] else f"field {at}" for at, name in enumerate(header)]
    table = _fields(file, lines, names)
    sidecar = _sidecar(file.path) if "wer_tags" in table.columns else None
    if (entities := _entities(table, sidecar)) is not None:
        table = table.with_columns(entities)
    has_signs = has_values(table, "punctuation") and table["punctuation"].str.contains("%").any()
    kept = [name for name in table.columns if name in (*words.SCHEMA, ENTITIES)]
    part = words.of_file(file.path, table[kept], *[_SIGNS] * has_signs)
    return part.with_files(sidecar) if sidecar else part


def _fields(file: TextFile, lines: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    lines = lines.filter(lines["line"] != lines["line"][0])
    fields = lines["line"].str.split_exact("|", len(names)).struct.unnest()
    fields.columns = [*names, "more"]
    # Trimming every cell takes as long as all the rest, and few files need it.
    is_padded = any(space.encode() in file.data for space in " \t\xa0")
    cells = pl.col(name for name in names if name in _READ)
    cells = cells.str.strip_chars() if is_padded else cells
    table = fields.select(pl.when(cells != "").then(cells))
    # A line without a token holds only punctuation, and must not count as a turn.
    is_word = table["token"].is_not_null()
    if (is_ragged := fields[names[-1]].is_null() | fields["more"].is_not_null()).any():
        file.reject(lines.filter(is_ragged & is_word), f"{len(names)} fields between bars")
    for name in (name for name in _NUMBERS if name in names):
        written = table.drop_in_place(name)
        values = written.cast(pl.Float64, strict=False).alias(_NUMBERS[name])
        if values.is_finite().sum() < written.count():
            # Rev's own files have a stray full stop in place of a time. Others have NaN.
            is_misread = written.str.contains(r"\d") & ~values.is_finite().fill_null(False)
            expected = "times and confidences such as 1.5, or nothing"
            file.reject(lines.filter(is_misread & is_word), expected)
        table = table.hstack([values])
    return table.rename({"token": "word"}).drop_nulls("word")


def _sidecar(path: Path) -> Path | None:
    """Beside the file, or in the folder `wer_tags` beside its own, as Rev publishes them."""
    name = words.name_of(path) + _SIDECAR
    folders = (path.parent, path.absolute().parent.parent / "wer_tags")
    found = (folder / f"{name}{packed}" for folder in folders for packed in ("", ".gz"))
    return next(filter(Path.is_file, found), None)


def _entities(table: pl.DataFrame, sidecar: Path | None) -> pl.Series | None:
    """For each word, the entities that begin with it. Without the sidecar, `tags` has some."""
    column = "wer_tags" if sidecar else "tags"
    if not has_values(table, column):
        return None
    speaker = pl.col("speaker").rle_id() if "speaker" in table.columns else pl.lit(0)
    tagged = (
        table.lazy()
        .select("word", row=pl.row_index(), turn=speaker, tag=column)
        .filter(pl.col("tag") != "[]")
        .with_columns(pl.col("tag").str.extract_all(r"\w[\w:]*"))
        .explode("tag", empty_as_null=False)
    )
    kind = pl.col("tag").str.extract(r":(.+)")
    if sidecar:
        kind = pl.col("tag").replace_strict(_kinds(sidecar), default=kind, return_dtype=pl.String)
    entities = (
        tagged.with_columns(kind=kind)
        .filter(pl.col("kind") != _NO_ENTITY)
        .group_by("tag", "turn", maintain_order=True)
        .agg(pl.min("row"), pl.first("kind"), text=pl.col("word").str.join(" "))
        # Some words have the same tag twice, which would pass for a later occurrence.
        .unique(["row", "kind", "text"], maintain_order=True)
        .group_by("row")
        .agg(pl.struct("kind", "text").alias(ENTITIES))
        .collect()
    )
    if entities.is_empty():
        return None
    rows = table.select(row=pl.row_index())
    return rows.join(entities, on="row", how="left", maintain_order="left")[ENTITIES]


def _kinds(sidecar: Path) -> dict[str, str]:
    try:
        tags = json.loads(read_text(sidecar, None).data)
        return {number: str(tag["entity_type"]) for number, tag in tags.items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f'{sidecar} does not list entity tags, as in {{"0": {{"entity_type": "ORG"}}}}. '
            "Copy it again, or remove it."
        ) from None
