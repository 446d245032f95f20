"""Sizes beyond which reading stops at once, rather than running out of memory later."""

from fairhear.errors import InputError

TEXT_BYTES = 4 * 2**30
WORKBOOK_BYTES = 2**30
ROWS = 50_000_000
COLUMNS = 10_000
CLIP_SECONDS = 12 * 3600


def check_bytes(name: object, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(
            f"{name} holds more than {limit / 2**30:g} GiB, the limit for a file of its kind. "
            "Split it, or save it as Parquet."
        )


def check_shape(name: object, rows: int, columns: int) -> None:
    if rows > ROWS:
        raise InputError(f"{name} has {rows:,} rows; the limit is {ROWS:,}. Work on it in parts.")
    if columns > COLUMNS:
        raise InputError(
            f"{name} has {columns:,} columns; the limit is {COLUMNS:,}. "
            "A table needs a row per utterance, with any vector in one column."
        )
