"""The review list of `fairhear value`: a CSV file that people open in a spreadsheet."""

from pathlib import Path

import polars as pl

from fairhear.corpus.formats.tables import delimited
from fairhear.corpus.part import Part

COLUMNS = ("id", "speaker", "suspicion", "start", "end", "word", "left_out")
# A spreadsheet runs such a cell even in quotes. Apostrophes that are there already get one more,
# so that reading can take exactly one off.
_FORMULA = r"'*(?:[\t\r]|\s*[=+\-@＝＋－＠])"


def write(table: pl.DataFrame, path: Path) -> None:
    guarded = pl.col(pl.String).str.replace(f"^({_FORMULA})", "'${1}")
    delimited.write(table.with_columns(guarded), path, ",")


def without_guards(part: Part) -> Part:
    """The cells as they were before `write`. Any other table passes unchanged."""
    if part.separator is None or not set(COLUMNS) <= set(part.table.columns):
        return part
    original = pl.col(pl.String).str.replace(f"^'({_FORMULA})", "${1}")
    return part.with_table(part.table.with_columns(original))
