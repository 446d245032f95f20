"""Excel workbooks."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.formats.tables.header import ROWS_SEARCHED, find_header, likeness, with_header
from fairhear.corpus.formats.tables.json_records import as_cells
from fairhear.corpus.part import Part
from fairhear.errors import InputError, first_few
from fairhear.runtime import limits
from fairhear.table import has_values

_SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767
_ERRORS = {"NA": "#N/A", "Name": "#NAME?", "Div0": "#DIV/0!", "Ref": "#REF!", "Value": "#VALUE!"}


def read(path: Path, choices: ColumnChoices) -> Part:
    import fastexcel

    try:
        limits.check_bytes(path, _unpacked_size(path), limits.WORKBOOK_BYTES)
        book = fastexcel.read_excel(path)
        sheets = {name: _cells(book, name) for name in book.sheet_names}
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            f"{path} is empty, damaged, locked by a password, or not a workbook. Save it again."
        ) from None
    heads = {name: cells.head(ROWS_SEARCHED).rows() for name, cells in sheets.items()}
    numbers = {name: find_header(rows, choices) for name, rows in heads.items() if rows}
    if not numbers:
        raise InputError(f"{path} is empty.")
    roles = {name: likeness(heads[name][number], choices)[0] for name, number in numbers.items()}
    # A sheet of notes or of speakers names one role at most.
    tables = [name for name in roles if roles[name] >= min(2, max(roles.values()))]
    if len(tables) > 1 and roles[tables[0]]:
        raise InputError(
            f"{path} has a table on several sheets: {first_few(tables)}. "
            "Save each as a file of its own, and name those that you mean."
        )
    name = tables[0]
    rows, number = heads[name], numbers[name]
    part = Part(sheets[name].slice(number + 1), str(path), unclear_blanks=True, separator="")
    return with_header(part, rows[number], rows[:number], choices)


def _unpacked_size(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _cells(book: Any, name: str) -> pl.DataFrame:
    sheet = book.load_sheet(name, header_row=None, dtypes="string")
    if sheet.visible != "visible" or not sheet.width:
        return pl.DataFrame()
    # Only this call tells an error cell from a blank one, which would be read as silence.
    batch, errors = sheet.to_arrow_with_errors()
    cells = pl.DataFrame(batch)
    for error in errors.errors if errors else ():
        kind = next((kind for kind in _ERRORS if f"({kind})" in error.detail), "Value")
        cells[error.offset_position] = _ERRORS[kind]
    # The library gives a time a day, and a day a time, which would be scored as words.
    times = pl.all().str.replace(r"^1899-12-31 (\d\d:\d\d)(?::00|(:\d\d))$", "${1}${2}")
    return cells.select(times.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "${1}"))


@contextmanager
def new_workbook(path: Path) -> Iterator[Any]:
    """Made in memory, because XlsxWriter leaves its files open when the disk fills."""
    from xlsxwriter import Workbook

    # What a transcript starts with must never make it a formula or a link.
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with Workbook(content := io.BytesIO(), options) as book:
        yield book
    path.write_bytes(content.getbuffer())


def write(table: pl.DataFrame, path: Path) -> None:
    table = as_cells(table)
    _check_fits(table)
    with new_workbook(path) as book:
        sheet = book.add_worksheet("corpus")
        sheet.freeze_panes(1, 0)
        for number, row in enumerate((table.columns, *table.iter_rows())):
            for column, cell in enumerate(row):
                if isinstance(cell, str) and cell.startswith("<r>") and cell.endswith("</r>"):
                    # Whole, XlsxWriter would take it for its own XML, and not escape it.
                    sheet.write_rich_string(number, column, cell[0], cell[1], cell[2:])
                # A number cell keeps 15 digits.
                elif isinstance(cell, str) or (cell is not None and not abs(cell) < 1e15):
                    sheet.write_string(number, column, str(cell))
                elif cell is not None:
                    sheet.write(number, column, cell)


def _check_fits(table: pl.DataFrame) -> None:
    remedy = "Write a .csv, .jsonl or .parquet file instead."
    if table.height > _SHEET_ROWS:
        raise InputError(f"A sheet holds {_SHEET_ROWS:,} rows, not {table.height:,}. {remedy}")
    for cells in table.select(pl.col(pl.String)):
        long = table["id"].filter(cells.str.len_chars() > CELL_CHARACTERS)
        if len(long):
            raise InputError(
                f"A cell holds {CELL_CHARACTERS:,} characters, too few for the {cells.name} of "
                f"{first_few(long)}. {remedy}"
            )
    for name in ("text", "hypothesis"):
        if has_values(table, name) and table[name].has_nulls():
            lacking = table["id"].filter(table[name].is_null())
            raise InputError(
                f"There is no {name} for {first_few(lacking)}, and a blank cell "
                f"would be read back as silence. {remedy}"
            )
