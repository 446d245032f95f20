"""Blank cells of a spreadsheet, which can mean silence or that nobody filled them in."""

from dataclasses import replace

import polars as pl

from fairhear.corpus.part import Part
from fairhear.errors import counted
from fairhear.notes import Note
from fairhear.table import has_values

SCHEMA = {"id": pl.String, "text": pl.Boolean, "hypothesis": pl.Boolean}
# These carry the blanks through stacking and joining, which change the ids.
HYPOTHESIS_MARK = "_blank_hypothesis"
_MARKS = {"text": "_blank_text", "hypothesis": HYPOTHESIS_MARK}


def with_meaning(part: Part, blank: str | None) -> Part:
    # Some programs quote every cell. Without a bare blank, the user may know better than `""`.
    if blank == "missing" and _is_quoted(part) and not any(c.has_nulls() for c in part.table):
        part = replace(part, unclear_blanks=True)
    return replace(part, blank=blank)


def _is_quoted(part: Part) -> bool:
    return part.separator is not None and not part.unclear_blanks


def with_marks(part: Part) -> Part:
    """A column that is all blank has no marks: it was never filled in."""
    if _is_quoted(part):
        empty = sum(int((part.table[role] == "").sum()) for role in _MARKS if role in part.table)
        note = f'{counted(empty, "blank transcript")} in quotes, as "", read as silence.'
        return part.with_note("quoted-blanks", note) if empty else part
    if not part.unclear_blanks:
        return part
    marks = [
        ~pl.col(role).str.contains(r"\S").fill_null(False).alias(mark)
        for role, mark in _MARKS.items()
        if has_values(part.table, role)
    ]
    return part.with_table(part.table.with_columns(marks))


def take_marks(part: Part) -> tuple[Part, pl.DataFrame]:
    """The part without its marks, and `id`, `text` and `hypothesis` of the rows that had one."""
    table = part.table
    marked = table.select(
        "id",
        **{
            role: pl.col(mark).fill_null(False) if mark in table else pl.lit(False)
            for role, mark in _MARKS.items()
        },
    )
    unmarked = part.with_table(table.drop(_MARKS.values(), strict=False))
    return unmarked, marked.filter(pl.any_horizontal(*_MARKS))


def among(blanks: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    if blanks.is_empty():
        return blanks
    return blanks.join(table.select("id"), on="id", how="semi", maintain_order="left")


def blank_notes(blanks: pl.DataFrame, blank: str | None) -> list[Note]:
    references, hypotheses = (int(blanks[role].sum()) for role in _MARKS)
    found = [counted(references, "blank reference")] if references else []
    if hypotheses:
        found.append(f"{hypotheses:,} blank {'hypothesis' if hypotheses == 1 else 'hypotheses'}")
    advice = "" if blank else " If those cells were never filled in, add --blank missing."
    text = f"{' and '.join(found)} read as {blank or 'silence'}.{advice}"
    return [Note("blank-cells", text)] if found else []
