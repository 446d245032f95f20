"""Cells as people write them, turned into the types of a corpus table."""

import re

import polars as pl

from fairhear.corpus.columns.labels import TEXT_TYPES, UNKNOWN
from fairhear.corpus.columns.roles import folded
from fairhear.corpus.columns.zip_codes import five_digits, holds_areas, holds_zip_codes
from fairhear.corpus.part import Part
from fairhear.errors import InputError
from fairhear.table import NEEDS_LHOTSE, OTHER_IDS, metadata_columns, on_all_cores

_SPREADSHEET_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#DIV/0!", "#NUM!", "#NULL!", "#N/A")
_NO_VALUE = (*UNKNOWN, "", "none", "-")
_SIDES = {"a": "0", "b": "1", "left": "0", "right": "1", "average": ""}
_DECIMAL_COMMA = r"^[+-]?(\d+|[1-9]\d{0,2}([. \x{a0}\x{202f}]\d{3})+)(,\d+)?([eE][+-]?\d+)?$"
_GROUPING_COMMA = r"^[+-]?(\d+|[1-9]\d{0,2}([, \x{a0}\x{202f}]\d{3})+)(\.\d+)?$"
# `007` is a code, and a number of 16 digits would lose some as a float. `07` is a month or an age.
_CODE = r"^(0\d{2,}|\d{16,})$"
_ID_NAME = re.compile(r"(^|_)(id|uid|uuid|uniq)$|^source_speaker$")


def typed(part: Part) -> pl.DataFrame:
    """Every column in its type. The table already has its ids, which messages name."""
    table = part.table
    columns = [_metadata(table[name], part) for name in metadata_columns(table)]
    for name in ("speaker", "audio", NEEDS_LHOTSE, *OTHER_IDS):
        if name in table.columns:
            columns.append(as_name(table[name], part))
    converters = {
        "text": _transcript,
        "hypothesis": _transcript,
        "offset": _seconds,
        "duration": _seconds,
        "confidence": _finite,
        "channel": _channel,
        "embedding": _embedding,
        "alternatives": _flag,
    }
    columns += [convert(table[name], part) for name, convert in converters.items() if name in table]
    return table.with_columns(columns)


def as_text(values: pl.Series, part: Part) -> pl.Series:
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise InputError(
            f"{part.name}: the {values.name} column holds lists or objects, not text. "
            f"Name another with --column {values.name}=NAME."
        )
    if values.dtype.is_float():
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        return values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def as_name(values: pl.Series, part: Part) -> pl.Series:
    """Trimmed text, null where blank."""
    names = on_all_cores(as_text(values, part), pl.first().str.strip_chars())
    return names.replace("", None) if (names == "").any() else names


def as_number(values: pl.Series, separator: str | None = None) -> pl.Series:
    """Floats, null where a cell is no number."""
    if values.dtype.is_numeric():
        return values.cast(pl.Float64).fill_nan(None)
    cells = values.cast(pl.String).str.strip_chars()
    plain = cells.cast(pl.Float64, strict=False).fill_nan(None)
    if separator is None or not cells.str.contains(r"\d[, \x{a0}\x{202f}]\d").any():
        return plain
    written = cells.filter(~_says_nothing(cells))
    decimal = written.str.contains(_DECIMAL_COMMA).all()
    grouping = written.str.contains(_GROUPING_COMMA).all()
    # `1,234` fits both. Only those who write decimal commas separate cells by semicolons.
    if decimal and (not grouping or separator == ";"):
        cells = cells.str.replace_all(r"[.\s]", "").str.replace(",", ".")
    elif grouping and not decimal:
        cells = cells.str.replace_all(r"[,\s]", "")
    return cells.cast(pl.Float64, strict=False).fill_nan(None)


def as_seconds(values: pl.Series, separator: str | None = None) -> pl.Series:
    """Numbers, or times such as 1:02:03.5. Null where a cell is neither."""
    if values.dtype.is_numeric():
        return as_number(values)
    if values.dtype == pl.Duration:
        return values.dt.total_microseconds() / 1e6
    if values.dtype.is_nested():
        return pl.repeat(None, len(values), dtype=pl.Float64, eager=True)
    cells = values.cast(pl.String).str.strip_chars().str.replace(",", ".")
    parts = cells.str.extract_groups(r"^(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)$").struct.unnest()
    hours, minutes, seconds = parts.cast(pl.Float64)
    clock = 3600 * hours.fill_null(0) + 60 * minutes + seconds
    return as_number(values, separator).fill_null(clock)


def is_label(values: pl.Series, role: str) -> bool:
    """Whether a column only shares a role's name, like a `channel` of `phone` and `web`."""
    if values.dtype.is_nested():
        return role == "alternatives"
    if values.dtype not in TEXT_TYPES:
        return False
    cells = _words(values.head(1000))
    cells = cells.filter(~_says_nothing(cells))
    words = [*_SIDES] if role == "channel" else ["true", "false"] if role == "alternatives" else []
    return len(cells) > 0 and not (cells.is_in(words) | cells.str.contains(r"^[\d.,\s+e-]+$")).any()


def _words(values: pl.Series) -> pl.Series:
    return values.cast(pl.String).str.strip_chars().str.to_lowercase()


def _says_nothing(values: pl.Series) -> pl.Series:
    return _words(values).is_in(_NO_VALUE).fill_null(True)


def _unread(values: pl.Series, numbers: pl.Series) -> pl.Series:
    """Where a cell says something that did not become a number."""
    failed = numbers.is_null() & values.is_not_null()
    return failed & ~_says_nothing(values) if failed.any() else failed


def _reject(bad: pl.Series, values: pl.Series, part: Part, problem: str) -> None:
    if bad.any():
        row = bad.arg_true()[0]
        raise InputError(
            f"{part.name}, id {part.table['id'][row]}: the {values.name} {values[row]!r} {problem}."
        )


def _or_ignore(role: str) -> str:
    return f"Correct it, or keep the column as plain metadata with --column {role}="


def _transcript(values: pl.Series, part: Part) -> pl.Series:
    text = as_text(values, part)
    if part.separator is not None:
        problem = "is a spreadsheet's error in place of the words. Restore them as text"
        _reject(text.is_in(_SPREADSHEET_ERRORS), text, part, problem)
    if not part.unclear_blanks:
        return text
    text = text.fill_null("")
    filled = text.str.contains(r"\S")
    if part.blank == "missing":
        return text.set(~filled, None)
    # A recogniser can be silent throughout. References that are all blank are yet to be written.
    silent = part.blank == "silence" and values.name == "hypothesis"
    return text if silent or filled.any() else text.clear(len(text))


def _finite(values: pl.Series, part: Part) -> pl.Series:
    if isinstance(values.dtype, pl.Duration):
        return values.dt.total_microseconds() / 1e6
    cells = values if values.dtype.is_numeric() else as_text(values, part)
    numbers = as_number(cells, part.separator)
    problem = f"is not a plain number such as 1234.5. {_or_ignore(values.name)}"
    _reject(_unread(cells, numbers) | numbers.is_infinite(), cells, part, problem)
    return numbers


def _seconds(values: pl.Series, part: Part) -> pl.Series:
    seconds = _finite(values, part)
    _reject(seconds < 0, seconds, part, f"is negative. {_or_ignore(values.name)}")
    return seconds


def _channel(values: pl.Series, part: Part) -> pl.Series:
    cells = _words(as_text(values, part)).replace(_SIDES)
    numbers = cells.cast(pl.UInt16, strict=False).cast(pl.Int64)
    problem = f"is not a channel of the audio: 0, 1, ... or A, B. {_or_ignore('channel')}"
    _reject(_unread(cells, numbers), values, part, problem)
    return numbers


def _flag(values: pl.Series, part: Part) -> pl.Series:
    cells = _words(as_text(values, part))
    known = cells.is_in(["true", "false"]) | _says_nothing(cells)
    _reject(~known, values, part, f"is neither true nor false. {_or_ignore(values.name)}")
    return (cells == "true").fill_null(False)


def _embedding(values: pl.Series, part: Part) -> pl.Series:
    if values.null_count() == len(values):
        return values.cast(pl.Null)
    try:
        if isinstance(values.dtype, pl.Array) and len(values.dtype.shape) == 1:
            return values.cast(pl.Array(pl.Float32, values.dtype.size))
        if values.dtype == pl.String:
            values = as_name(values, part).str.extract_all(r"[^\s,;\[\]]+")
        if not isinstance(values.dtype, pl.List):
            raise pl.exceptions.SchemaError
        vectors = values.cast(pl.List(pl.Float32))
        return vectors.list.to_array(vectors.list.len().drop_nulls()[0])
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{part.name}: each embedding must be a list of numbers, all of one length. "
            f"{_or_ignore('embedding')}."
        ) from None


def _metadata(values: pl.Series, part: Part) -> pl.Series:
    if values.dtype.is_nested() or values.dtype.is_temporal():
        return values
    if values.dtype in (pl.Boolean, pl.Binary, pl.Object):
        return values
    if holds_zip_codes(values.name):
        cells = as_name(values, part)
        return five_digits(cells.set(_says_nothing(cells), None))
    if _ID_NAME.search(folded(values.name)) or holds_areas(values.name):
        return as_text(values, part)
    if values.dtype.is_integer():
        return values
    if not values.dtype.is_numeric():
        values = values.cast(pl.String)
        if not _all_numbers(values, part):
            return values
    numbers = as_number(values, part.separator)
    whole = ((numbers == numbers.round()) & (numbers.abs() < 2**53)).all()
    return numbers.cast(pl.Int64) if whole else numbers


def _all_numbers(values: pl.Series, part: Part) -> bool:
    # A column of words shows itself in its first rows.
    if not values.head(100).str.contains(r"\d").any() and not _says_nothing(values.head(100)).all():
        return False
    distinct = values.unique()
    numbers = as_number(distinct, part.separator)
    # Where commas separate the cells, a quoted `1,2` is more likely a list than a number.
    listed = part.separator == "," and distinct.str.contains(r",\d{1,2}$").any()
    return not (
        listed
        or numbers.null_count() == len(numbers)
        or numbers.is_infinite().any()
        or _unread(distinct, numbers).any()
        or distinct.str.strip_chars().str.contains(_CODE).any()
    )
