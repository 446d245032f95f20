"""Tables and mappings that are already in memory."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from fairhear.corpus.formats.tables.parquet import with_class_names
from fairhear.corpus.part import Part
from fairhear.errors import InputError


def read_table(table: Any) -> Part:
    if isinstance(table, pl.LazyFrame):
        table = table.collect()
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        table = _from_pandas(table)
    if not isinstance(table, pl.DataFrame):
        if not hasattr(table, "__arrow_c_stream__") or not hasattr(table, "schema"):
            raise TypeError(
                f"expected a path or a Polars, pandas or Arrow table, not {type(table).__name__}"
            )
        described = (getattr(table.schema, "metadata", None) or {}).get(b"huggingface")
        table = with_class_names(pl.DataFrame(table).lazy(), described).collect()
    return Part(table, "the table")


def read_mapping(texts: Mapping[Any, Any]) -> Part:
    # pandas says NaN for a missing text, and only NaN differs from itself.
    texts = {key: None if text != text else text for key, text in texts.items()}
    for key, text in texts.items():
        if text is not None and not isinstance(text, str):
            raise TypeError(f"expected a mapping of id to text, but {key!r} has {text!r:.40}")
    table = pl.DataFrame(
        {"id": [str(key) for key in texts], "text": list(texts.values())},
        schema={"id": pl.String, "text": pl.String},
    )
    return Part(table, "the mapping", fixed_names=True)


def _from_pandas(frame: Any) -> pl.DataFrame:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(level=named)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise InputError(f"The table has two columns named {twice!r}. Rename one.")
    return pl.DataFrame([_column(frame[name]).alias(str(name)) for name in frame.columns])


def _column(cells: Any) -> pl.Series:
    try:
        return pl.Series(pl.from_pandas(cells))
    except (TypeError, ValueError):
        # Numbers and text in one column.
        text = [None if gap else str(cell) for cell, gap in zip(cells, cells.isna(), strict=True)]
        return pl.Series(text, dtype=pl.String)
