"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.formats.tables import common_voice
from fairhear.corpus.formats.tables.header import (
    ROWS_SEARCHED,
    find_header,
    likeness,
    with_header,
    without_empty_rows,
)
from fairhear.corpus.formats.tables.json_records import as_cells
from fairhear.corpus.formats.text_file import TextFile, open_output, suffix_of
from fairhear.corpus.part import Part
from fairhear.errors import InputError
from fairhear.runtime import limits

_ROWS_PER_BATCH = 100_000
# One that opens with a quote ends with one.
_TSV_FIELD = r'("([^"\t]|"")*"|[^"\t][^\t]*|)'


@dataclass(frozen=True)
class _Layout:
    separator: str
    rows: list[list[str]]
    """The first lines, down to the header."""
    header_line: str

    @property
    def header(self) -> list[str]:
        return self.rows[-1]

    @property
    def all_quoted(self) -> bool:
        return self.header_line == self.separator.join(
            '"{}"'.format(name.replace('"', '""')) for name in self.header
        )

    @property
    def padded(self) -> bool:
        """Typed by hand, with a space after each separator."""
        gaps = self.header_line.count(self.separator)
        return 0 < gaps == self.header_line.count(f"{self.separator} ")

    @property
    def columns(self) -> dict[str, type[pl.String]]:
        return {str(number): pl.String for number in range(len(self.header))}


def has_header(file: TextFile, choices: ColumnChoices) -> bool:
    layout = _find_layout(file, choices)
    return likeness(layout.header, choices)[0] >= 2 and len(layout.rows) <= 5


def read(file: TextFile, choices: ColumnChoices) -> Part:
    layout = _find_layout(file, choices)
    limits.check_shape(file.path, 0, len(layout.header))
    quoted = layout.all_quoted or not _quotes_are_text(file, layout)
    cells = None if layout.padded else _read_fast(file, layout, quoted=quoted)
    # A writer that quotes every text says "" for an empty one, and nothing for none.
    unclear_blanks = cells is None or not layout.all_quoted
    if cells is None:
        cells = _read_carefully(file, layout, quoted=quoted)
    part = Part(cells, str(file.path), unclear_blanks=unclear_blanks, separator=layout.separator)
    return with_header(part, layout.header, layout.rows[:-1], choices)


def write(table: pl.DataFrame, path: Path, separator: str) -> None:
    with open_output(path) as output:
        as_cells(table).write_csv(output, separator=separator, quote_style="non_numeric")


def _find_layout(file: TextFile, choices: ColumnChoices) -> _Layout:
    # The standard library refuses a field longer than an hour's transcript unless told otherwise.
    csv.field_size_limit(2**31 - 1)
    lines = [line.replace("\r", " ") for line in file.head(ROWS_SEARCHED)]
    layouts = []
    for separator in "\t,;|" if suffix_of(file.path) == ".tsv" else ",\t;|":
        rows = [
            next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines
        ]
        number = find_header(rows, choices)
        layouts.append(_Layout(separator, rows[: number + 1], lines[number]))
    return max(layouts, key=lambda layout: likeness(layout.header, choices))


def _read_fast(file: TextFile, layout: _Layout, *, quoted: bool) -> pl.DataFrame | None:
    """None unless the file is regular: Polars pads short rows, and cannot name a bad line."""
    try:
        cells = pl.read_csv(
            file.data,
            has_header=False,
            schema=layout.columns,
            separator=layout.separator,
            quote_char='"' if quoted else None,
            skip_lines=len(layout.rows) - 1,
        )
    except pl.exceptions.PolarsError:
        return None
    separator = layout.separator.encode()
    above = sum(
        line.count(separator) for line in islice(io.BytesIO(file.data), len(layout.rows) - 1)
    )
    inside = sum(
        int(column.str.count_matches(layout.separator, literal=True).sum()) for column in cells
    )
    between = file.data.count(separator) - above - inside
    gaps = cells.width - 1
    if between not in (gaps * cells.height, gaps * without_empty_rows(cells).height):
        return None
    return cells.slice(1)


def _quotes_are_text(file: TextFile, layout: _Layout) -> bool:
    """Many TSV writers quote nothing. Then each line is a whole row, which quoting would merge."""
    if layout.separator != "\t" or b'"' not in file.data:
        return False
    if common_voice.is_header(layout.header, layout.separator):
        return True
    lines = pl.read_lines(file.data).to_series().slice(len(layout.rows))
    lines = lines.filter(lines.str.contains(r"\S"))
    if not (lines.str.count_matches("\t", literal=True) == len(layout.header) - 1).all():
        return False
    lines = lines.filter(lines.str.contains('"', literal=True))
    in_pairs = lines.str.count_matches('"', literal=True) % 2 == 0
    return not (in_pairs & lines.str.contains(rf"^{_TSV_FIELD}(\t{_TSV_FIELD})*$")).all()


def _read_carefully(file: TextFile, layout: _Layout, *, quoted: bool) -> pl.DataFrame:
    rows = _checked_rows(file, layout, quoted=quoted)
    batches = [pl.DataFrame(schema=layout.columns)]
    while batch := list(islice(rows, _ROWS_PER_BATCH)):
        batches.append(pl.DataFrame(batch, schema=layout.columns, orient="row"))
    return pl.concat(batches).select(pl.all().replace("", None))


def _checked_rows(file: TextFile, layout: _Layout, *, quoted: bool) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(file.data), encoding="utf-8", newline="")
    reader = csv.reader(
        islice(lines, len(layout.rows), None),
        delimiter=layout.separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=layout.padded,
        strict=True,
    )
    width = len(layout.header)
    needed = max((n for n, name in enumerate(layout.header, 1) if name.strip()), default=0)
    line = len(layout.rows) + 1
    try:
        for row in reader:
            if re.search(r"\S", "".join(row)):
                if len(row) < needed or "".join(row[width:]).strip():
                    raise InputError(
                        f"{file.path}, line {line}: {len(row)} fields, where the header has "
                        f"{needed}: {layout.separator.join(row)[:80]!r}. Give each row every "
                        f"field, and put text that holds {layout.separator!r} in double quotes."
                    )
                yield (row + [""] * width)[:width]
            line = len(layout.rows) + reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{file.path}, line {line}: a field opens with a double quote but does not end with "
            'one. Put the whole field in quotes, and write a quote inside it as "".'
        ) from None
