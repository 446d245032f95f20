"""The trn and stm references of NIST's sclite. Their markup stays in the text, for the scorer."""

import re

import polars as pl

from fairhear.corpus.formats.text_file import TextFile
from fairhear.corpus.part import Part
from fairhear.notes import Note
from fairhear.table import has_values

_TRN = r"^(?P<text>.*?)\s*\((?P<id>[^()]*[^()\s][^()]*)\)$"
_STM = (
    r"^(?P<recording_id>\S+)\s+(?P<recording_side>\S+)\s+(?P<speaker>\S+)\s+"
    r"(?P<start>[\d.]+)\s+(?P<end>[\d.]+)(?:\s+(?P<text>.*))?$"
)
_LABEL = r"^<([^<>\s]*)>(?:\s+|$)"


def fields(file: TextFile, pattern: str) -> pl.DataFrame:
    """The lines that are not comments, with a column for each of the pattern's groups."""
    lines = file.lines().filter(~pl.col("line").str.starts_with(";;"))
    return lines.with_columns(pl.col("line").str.extract_groups(pattern).struct.unnest())


def _first_lines(file: TextFile) -> list[str]:
    return [line.strip() for line in file.head() if line.strip() and not line.startswith(";;")]


def every_line_matches(file: TextFile, pattern: str) -> bool:
    lines = _first_lines(file)
    return bool(lines) and all(re.match(pattern, line) for line in lines)


def without_tags(text: pl.Expr) -> pl.Expr:
    r"""sclite reads `word;tag` as `word`, and `\;` as a semicolon."""
    return text.str.replace_all(r"([^\s\\;]);+[^\s;]\S*", "${1}").str.replace_all(r"\\;", ";")


def looks_like_trn(file: TextFile) -> bool:
    # Most lines suffice, so that a broken one is reported rather than read as `id text`.
    lines = _first_lines(file)
    ids = {found["id"] for line in lines if (found := re.match(_TRN, line[-200:]))}
    return len(ids) > len(lines) / 2


def looks_like_stm(file: TextFile) -> bool:
    return every_line_matches(file, r"\S+\s+[ABab12]\s+\S+\s+\d+\.\d+\s+\d+\.\d+(\s|$)")


def read_trn(file: TextFile) -> Part:
    lines = fields(file, _TRN)
    file.reject(lines.filter(pl.col("id").is_null()), "words and then (id)")
    table = lines.select(
        # espnet and Sphinx add a score after the id.
        pl.col("id").str.strip_chars().str.replace(r"\s+-?\d+$", ""),
        without_tags(pl.col("text")),
        alternatives=True,
    )
    part = Part(table, str(file.path), fixed_names=True)
    speakers = table["id"].str.extract(r"^([^-_]+)[-_]")
    if speakers.has_nulls() or speakers.n_unique() == 1:
        return part
    note = "Speakers were read from the trn ids, up to the first - or _, as sclite does."
    return part.with_table(table.with_columns(speaker=speakers), Note("speakers-from-ids", note))


def read_stm(file: TextFile) -> Part:
    lines = fields(file, _STM)
    start, end = (pl.col(name).cast(pl.Float64, strict=False) for name in ("start", "end"))
    file.reject(
        lines.filter((end >= start).fill_null(False).not_()),
        "file, channel, speaker, start, a later end, and words",
    )
    text = pl.col("text").fill_null("")
    name = pl.concat_str("recording_id", "recording_side", "start", "end", separator="-")
    # Two people can speak over the very same stretch.
    name = pl.when(name.is_unique()).then(name).otherwise(name + "-" + pl.col("speaker"))
    table = lines.select(
        "speaker",
        "recording_id",
        "recording_side",
        id=name,
        offset=start,
        duration=(end - start).round(9),
        text=without_tags(text.str.replace(_LABEL, "")),
        alternatives=True,
        label=text.str.extract(_LABEL),
    )
    if not has_values(table, "label"):
        table = table.drop("label")
    return Part(table, str(file.path), fixed_names=True)
