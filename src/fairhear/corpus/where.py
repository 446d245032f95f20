"""Selecting rows by a SQL condition."""

import polars as pl

from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted


def matches(table: pl.DataFrame, condition: str) -> pl.Series:
    """True, false, or null where a value that the condition needs is unknown."""
    try:
        answers = table.with_columns(pl.sql_expr(condition).alias("?"))["?"]
    except pl.exceptions.ColumnNotFoundError as error:
        raise InputError(
            f"The condition {condition!r} names a column that is not there "
            f"({str(error).split(';')[0].splitlines()[0]}). Put text in 'single quotes'. "
            f"The columns are: {', '.join(table.columns)}."
        ) from None
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"The condition {condition!r} cannot be applied: {str(error).splitlines()[0]}. "
            "Write it like age <= 8 AND accent = 'Irish', comparing text with quoted text."
        ) from None
    if answers.dtype != pl.Boolean:
        raise InputError(f"The condition {condition!r} is not true or false, as age <= 8 would be.")
    return answers


def keep_matching(part: Part, condition: str) -> Part:
    table = part.table
    answers = matches(table, condition)
    kept = table.filter(answers)
    if kept.is_empty():
        raise InputError(f"No row of {part.name} meets the condition {condition!r}.")
    notes = []
    if excluded := table.height - kept.height:
        unknown = f", {n:,} of them for an unknown value" if (n := answers.null_count()) else ""
        notes.append(f"--where excluded {excluded:,} of {counted(table.height, 'row')}{unknown}.")
    for name in set(pl.sql_expr(condition).meta.root_names()):
        if table.schema.get(name) == pl.String and _splits_a_label(table[name], answers):
            notes.append(
                f"--where kept some spellings of a value of {name} and not others that differ "
                f"only in case or spaces. To keep all, compare LOWER(TRIM({name}))."
            )
    return part.with_table(kept, *notes)


def _splits_a_label(values: pl.Series, answers: pl.Series) -> bool:
    kept = values.filter(answers).unique()
    others = values.filter(~answers).unique()
    others = others.filter(~others.is_in(kept.implode()))
    kept, others = (side.str.strip_chars().str.to_lowercase() for side in (kept, others))
    return bool(others.is_in(kept.implode()).any())
