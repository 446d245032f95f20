"""JSON Lines and JSON, whichever the file's name says. NeMo manifests are read here too."""

import gc
import io
import json
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.formats.text_file import TextFile, open_output
from fairhear.corpus.part import Part
from fairhear.errors import InputError
from fairhear.runtime import limits

Record = dict[str, Any]


def read(file: TextFile, choices: ColumnChoices) -> Part:
    name = str(file.path)
    if has_record_per_line(file):
        # Polars is much the faster. Only Python takes the NaN that it writes, and names a bad line.
        with suppress(pl.exceptions.PolarsError):
            return Part(pl.read_ndjson(file.data, infer_schema_length=None), name)
    with holding_records():
        return Part(to_table(list(records(file, choices)), name), name)


@contextmanager
def holding_records() -> Iterator[None]:
    """Records hold no cycles. Searching them again and again made time grow faster than a file."""
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_collecting:
            gc.enable()


def records(file: TextFile, choices: ColumnChoices | None = None) -> Iterator[Record]:
    """The objects of a file that has one on each line, or a list of them."""
    if not has_record_per_line(file):
        yield from _records_in(_parse(file, file.data), file, choices)
        return
    for number, line in enumerate(io.BytesIO(file.data), 1):
        if line.strip():
            record = _parse(file, line, number)
            if not isinstance(record, dict):
                raise InputError(f"{file.path}, line {number}: expected an object in braces.")
            yield record


def to_table(rows: Sequence[Record], name: str) -> pl.DataFrame:
    keys = dict.fromkeys(chain.from_iterable(rows))
    limits.check_shape(name, len(rows), len(keys))
    return pl.DataFrame([_column(key, [row.get(key) for row in rows]) for key in keys])


def write_lines(table: pl.DataFrame, path: Path) -> None:
    with open_output(path) as output:
        _without_binary(table).write_ndjson(output)


def write_array(table: pl.DataFrame, path: Path) -> None:
    with open_output(path) as output:
        # Given the file, Polars ignores a failure to write the last of it.
        output.write(_without_binary(table).write_json().encode())


def write_records(rows: Iterable[Record], path: Path) -> None:
    """One object a line, without the keys that have no value."""
    with open_output(path) as output:
        for row in rows:
            output.write(f"{_dumps(present(row))}\n".encode())


def present(row: Record) -> Record:
    return {key: value for key, value in row.items() if value is not None}


def as_cells(table: pl.DataFrame) -> pl.DataFrame:
    """For formats that hold only text and numbers: lists and objects as JSON, dates as text."""
    return pl.DataFrame(map(_as_cells, _without_binary(table)))


def _as_cells(values: pl.Series) -> pl.Series:
    if values.dtype.is_nested():
        cells = [None if cell is None else _dumps(cell) for cell in values.to_list()]
        return pl.Series(values.name, cells, pl.String)
    return values.dt.to_string() if values.dtype.is_temporal() else values


def _without_binary(table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(pl.col(pl.Binary).bin.encode("base64"))


def _dumps(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def has_record_per_line(file: TextFile) -> bool:
    """Whether the first line is an object, and another line follows. One line is a document."""
    if re.match(rb"\s*\{[^\n]*\}[ \t\r,]*\n\s*\S", file.data):
        return not re.search(rb"\n\s*\}\s*$", file.data[-200:])
    return False


def _parse(file: TextFile, data: bytes, line: int | None = None) -> Any:
    try:
        return json.loads(data.decode(), object_pairs_hook=None if line else partial(_object, file))
    except json.JSONDecodeError as error:
        raise InputError(
            f"{file.path}, line {line or error.lineno}: not valid JSON ({error.msg}, at character "
            f"{error.colno}). Write one object on each line, or one list of objects."
        ) from None
    except RecursionError:
        raise InputError(f"{file.path} is nested too deeply to be a table.") from None


def _object(file: TextFile, pairs: list[tuple[str, Any]]) -> Record:
    """In an object of id to text, the parser would let a repeated id hide the earlier one."""
    record = dict(pairs)
    if len(record) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise InputError(f"{file.path} has the key {key!r} twice in one object. Remove one.")
    return record


def _records_in(document: Any, file: TextFile, choices: ColumnChoices | None) -> list[Record]:
    if isinstance(document, dict):
        document = [document] if choices is None else _records_of_object(document, choices)
    if not isinstance(document, list) or not all(isinstance(row, dict) for row in document):
        raise InputError(
            f"{file.path} is not a table. Write a list of objects such as "
            '{"id": "a", "text": "..."}, one object on each line, or an object of id to text.'
        )
    return document


def _records_of_object(document: Record, choices: ColumnChoices) -> Any:
    values = list(document.values())
    if choices.roles_among(document):
        if all(isinstance(cells, dict) for cells in values):  # pandas' default layout
            rows = dict.fromkeys(row for cells in values for row in cells)
            return [{name: cells.get(row) for name, cells in document.items()} for row in rows]
        if all(isinstance(cells, list) and len(cells) == len(values[0]) for cells in values):
            return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
        return [document]
    if all(isinstance(value, dict) for value in values):
        return [
            row if "id" in choices.roles_among(row) else {"id": key, **row}
            for key, row in document.items()
        ]
    if all(isinstance(value, str | None) for value in values):
        return [{"id": key, "text": text} for key, text in document.items()]
    lists = [value for value in values if isinstance(value, list)]
    return lists[0] if len(lists) == 1 else None


def _column(name: str, cells: list[Any]) -> pl.Series:
    if any(issubclass(kind, float) for kind in set(map(type, cells))):
        cells = [None if isinstance(cell, float) and math.isnan(cell) else cell for cell in cells]
    kinds = set(map(type, cells)) - {type(None)}
    with suppress(pl.exceptions.PolarsError, OverflowError, UnicodeError):
        if kinds == {int, float}:
            return pl.Series(name, cells, pl.Float64)
        if kinds in ({list}, {dict}):
            text = "".join(f"{_dumps({name: cell})}\n" for cell in cells)
            return pl.read_ndjson(text.encode(), infer_schema_length=None).to_series()
        if len(kinds) <= 1:
            return pl.Series(name, cells)
    texts = [cell if isinstance(cell, str | None) else _dumps(cell) for cell in cells]
    # JSON can hold half of a surrogate pair, which is no character.
    texts = [None if text is None else text.encode(errors="replace").decode() for text in texts]
    return pl.Series(name, texts, pl.String)
