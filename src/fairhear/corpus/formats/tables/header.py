"""The table inside a sheet of cells: below any title, without empty rows or a line of totals."""

from collections.abc import Sequence
from functools import reduce
from operator import and_

import polars as pl

from fairhear.corpus.columns.roles import ColumnChoices, plain_name
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted
from fairhear.runtime import limits

ROWS_SEARCHED = 50
_TOTALS = r"(?i)^\s*(grand )?(totals?|sum|average|mean):?\s*$"

Row = Sequence[str | None]


def likeness(row: Row, choices: ColumnChoices) -> tuple[int, int]:
    """How much a row looks like the header: the roles it names, then the cells it fills."""
    cells = [cell for cell in row if cell and cell.strip()]
    return len(choices.roles_among(cell for cell in cells if len(cell) < 200)), len(cells)


def find_header(rows: Sequence[Row], choices: ColumnChoices) -> int:
    scores = [likeness(row, choices) for row in rows]
    # Two roles settle it, unless the next row does better, as under a row of group names.
    for number, score in enumerate(scores):
        if score[0] >= 2 and score[0] >= max(scores[number : number + 2])[0]:
            return number
    # One role could be a word in the data, so a row above that is as full comes first.
    best = scores.index(max(scores))
    return next((n for n in range(best) if scores[n][1] >= max(2, scores[best][1])), best)


def with_header(part: Part, header: Row, rows_above: Sequence[Row], choices: ColumnChoices) -> Part:
    """Name the columns of `part`, which holds the cells below the header as text."""
    limits.check_shape(part.name, *part.table.shape)
    names = [plain_name((cell or "").strip()) for cell in header]
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"{part.name} has two columns named {name!r}. Rename one.")
    table = pl.DataFrame(
        cells.alias(name or f"column_{number}")
        for number, (name, cells) in enumerate(zip(names, part.table, strict=True), 1)
        if name or cells.str.contains(r"\S").any()
    )
    if titles := sum(likeness(row, choices)[1] > 0 for row in rows_above):
        text = f"Skipped {counted(titles, 'line')} above the header."
        part = part.with_note("lines-above-header", text)
    if table.is_empty():
        if titles and not likeness(header, choices)[0]:
            raise InputError(f"{part.name} has no header row. Add one, such as id, speaker, text.")
        return part.with_table(table)

    table = without_empty_rows(table)
    same = [table[name].eq_missing(name) for name in names if name]
    is_header = reduce(and_, same) if len(same) > 1 else pl.Series([False])
    if headers := int(is_header.sum()):
        table = table.filter(~is_header)
        text = f"Skipped {counted(headers, 'repeat')} of the header."
        part = part.with_note("header-repeated", text)
    if table.height > 1 and _is_totals(table.tail(1), choices):
        table = table.head(-1)
        part = part.with_note("row-of-totals", "Skipped a row of totals at the end.")
    return part.with_table(table)


def without_empty_rows(cells: pl.DataFrame) -> pl.DataFrame:
    if cells.to_series().str.contains(r"\S").fill_null(False).all():
        return cells
    return cells.filter(pl.any_horizontal(pl.all().str.contains(r"\S")))


def _is_totals(row: pl.DataFrame, choices: ColumnChoices) -> bool:
    """`Total` in the first cell, and nothing but numbers after it."""
    label, *rest = row
    words = [cells for cells in rest if cells.str.contains(r"\p{L}").any()]
    spoken = [cells for cells in row if choices.roles_among([cells.name]) & {"text", "hypothesis"}]
    said = any(cells.str.contains(r"\S").any() for cells in spoken)
    return bool(label.str.contains(_TOTALS).any()) and not words and not said
