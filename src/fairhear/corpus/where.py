"""Selecting rows by a SQL condition."""

import polars as pl

from fairhear.corpus.columns import column_named
from fairhear.corpus.part import Part
from fairhear.corpus.table import RESERVED
from fairhear.errors import InputError, counted


def matches(table: pl.DataFrame, condition: str) -> pl.Series:
    """True, false, or null where a value that the condition needs is unknown."""
    try:
        test = pl.sql_expr(condition)
        answers = table.with_columns(_operands(table, test)).with_columns(test.alias("?"))["?"]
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


def _operands(table: pl.DataFrame, test: pl.Expr) -> list[pl.Series]:
    """The columns that a condition names, under those names, with labels tidied for comparing."""
    operands = []
    for name in dict.fromkeys(test.meta.root_names()):
        if column := column_named(table, name):
            values = table[column].alias(name)
            if values.dtype == pl.String and column not in RESERVED:
                values = values.str.strip_chars().str.normalize("NFC").replace("", None)
            operands.append(values)
    return operands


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
    for values in _operands(table, pl.sql_expr(condition)):
        if values.dtype == pl.String and excluded and _splits_a_label(values, answers):
            name = values.name
            notes.append(
                f"--where kept some spellings of a value of {name} and not others that differ "
                f"only in case. To keep all, compare LOWER({name})."
            )
    return part.with_table(kept, *notes)


def _splits_a_label(values: pl.Series, answers: pl.Series) -> bool:
    kept = values.filter(answers).unique()
    others = values.filter(~answers).unique()
    others = others.filter(~others.is_in(kept.implode()))
    kept, others = (side.str.to_lowercase() for side in (kept, others))
    return bool(others.is_in(kept.implode()).any())
