"""Columns of ZIP codes: what they are called, and the zeros that spreadsheets drop from them."""

from collections.abc import Iterator

import polars as pl

from fairhear.corpus.columns.roles import folded
from fairhear.errors import counted
from fairhear.notes import Note

_CENSUS_NAMES = ("zcta", "zcta5", "zcta5ce10", "zcta5ce20", "zip_code_tabulation_area")
ZIP_NAMES = ("zip", "zip5", "zip_code", "zip_code5", "zipcode", "zipcode5", *_CENSUS_NAMES)
# Other countries' codes may have four digits, so they are given no zeros.
AREA_NAMES = (*ZIP_NAMES, "postcode", "postal_code", "postalcode")
_PREFIX = r"^\d{3}(\.0+)?$"


def holds_zip_codes(column: str) -> bool:
    return _ends_in(column, ZIP_NAMES)


def holds_areas(column: str) -> bool:
    return _ends_in(column, AREA_NAMES)


def _ends_in(column: str, names: tuple[str, ...]) -> bool:
    return f"_{folded(column)}".endswith(tuple(f"_{name}" for name in names))


def five_digits(cells: pl.Series) -> pl.Series:
    """`02139` for `2139` and `02139-4307`. What is no ZIP code stays as it is."""
    cell = pl.col(cells.name)
    digits = pl.coalesce(
        cell.str.extract(r"^(\d{3,5})(?:\.0+|\s*[- ]\s*\d{4})?$"),
        cell.str.extract(r"^(\d{4,5})\d{4}(?:\.0+)?$"),
    )
    code = pl.coalesce(digits.str.zfill(5), cell)
    # `606` is Puerto Rico's 00606 only where zeros were dropped. Otherwise it is Chicago's prefix.
    dropped = (digits.str.len_bytes() == 4).any() & ~digits.str.starts_with("0").any()
    prefix = cell.str.contains(_PREFIX)
    among_codes = (digits.is_not_null() & ~prefix).any()
    code = pl.when(dropped | ~prefix).then(code).when(~among_codes).then(digits)
    return cells.to_frame().select(code).to_series()


def zip_notes(written: pl.DataFrame, table: pl.DataFrame) -> Iterator[Note]:
    """`table` has the rows of `written`, with its ZIP codes in five digits."""
    for cells in written:
        if holds_zip_codes(cells.name) and table[cells.name].dtype == pl.String:
            unknown = cells.filter(table[cells.name].is_null()).cast(pl.String).str.strip_chars()
            if prefixes := int(unknown.str.contains(_PREFIX).sum()):
                yield Note(
                    "zip-prefixes",
                    f"The {cells.name} is unknown in {counted(prefixes, 'row')}, where it has only "
                    "three digits. If those lost their zeros, write all five, as in 00601.",
                )
