"""Selecting rows by a condition: SQL, in which an audit's names for cohorts may stand too."""

import re
from contextlib import suppress

import polars as pl

from fairhear.corpus.columns.roles import column_named
from fairhear.corpus.conditions.comparisons import IDENTIFIER, NUMBER, TEXT, Comparisons, all_of
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted
from fairhear.table import RESERVED

_SPACE = re.compile(r"(?:\s+|--[^\n]*|/\*.*?\*/|;\s*\Z)*", re.DOTALL | re.ASCII)
_TOKEN = re.compile(rf"{TEXT}|{IDENTIFIER}|<=>|->>?|[<>=!]=|<>|\|\||.", re.DOTALL)
_SIGNS = {"=", "==", "!=", "<>", "<", "<=", ">", ">=", "<=>"}
# In SQL these are bitwise, and bind tighter than a comparison: nobody means that.
_CONNECTIVES = {"&": " AND ", "|": " OR "}
_BEFORE_COMPARISON = {"(", ",", "&", "|", "and", "or", "xor", "not", "when", "then", "else"}
_EXAMPLE = "Write it like age <= 8 AND accent = 'Irish', comparing text with quoted text."


def matches(table: pl.DataFrame, condition: str) -> pl.Series:
    """True, false, or null where a value that the condition needs is unknown."""
    pieces = _pieces(table, condition)
    answers = [piece for piece in pieces if isinstance(piece, pl.Series)]
    between = [piece.strip() for piece in pieces if isinstance(piece, str) and piece.strip()]
    if between == ["&"] * (len(answers) - 1) and answers:
        return all_of(answers)
    sql = "".join(
        _CONNECTIVES.get(piece, piece) if isinstance(piece, str) else f' "{piece.name}" '
        for piece in pieces
    )
    try:
        # Polars stops reading where an expression could end, unless a bracket is still open.
        test = pl.sql_expr(f"({sql})")
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise _unreadable(
            condition, "it is not one whole test" if sql in cause else cause
        ) from None
    try:
        table = table.with_columns(answers)
        operands = table.with_columns(_operands(table, test))
        found = operands.with_columns(test.alias("?"))["?"]
        if _compares_truth_with_number(operands, test):
            raise _unreadable(condition, "it compares true or false with a number")
    except pl.exceptions.ColumnNotFoundError as error:
        raise InputError(
            f"The condition {condition!r} names a column that is not there "
            f"({str(error).split(';')[0].splitlines()[0]}). Put text in 'single quotes'. "
            f"The columns are: {', '.join(table.drop(each.name for each in answers).columns)}."
        ) from None
    except pl.exceptions.PolarsError as error:
        raise _unreadable(condition, str(error).splitlines()[0]) from None
    if found.dtype != pl.Boolean:
        raise InputError(f"The condition {condition!r} is not true or false, as age <= 8 would be.")
    return found


def _pieces(table: pl.DataFrame, condition: str) -> list[str | pl.Series]:
    """The condition's SQL tokens, with the answers in place of each plain comparison."""
    comparisons, rest = Comparisons(table), condition
    pieces: list[str | pl.Series] = []
    # For each open bracket, how many comparisons have come since the last AND or the like.
    signs, previous = [0], "("
    while rest:
        space = _SPACE.match(rest)
        assert space
        reading = None
        if previous in _BEFORE_COMPARISON:
            # A column's name may start like a comment.
            for start in dict.fromkeys([rest.lstrip(), rest[space.end() :]]):
                reading = reading or comparisons.read(start, flags=len(signs) == 1)
        if reading:
            pieces.append(reading[0].alias(f"#comparison {len(pieces)}"))
            rest, previous = reading[1], ""
        elif space.end():
            pieces.append(" ")
            rest = rest[space.end() :]
        elif token := _TOKEN.match(rest):
            pieces.append(token[0])
            rest, previous = rest[token.end() :], token[0].lower()
            _follow(condition, previous, signs)
    return pieces


def _follow(condition: str, token: str, signs: list[int]) -> None:
    """Refuse what SQL would take, but not as it was meant."""
    if token in (")", "]", ",", ";") and len(signs) == 1:
        raise _unreadable(condition, f"it has a stray {token!r}")
    if token in ("(", "[", "case"):
        signs.append(0)
    elif token in (")", "]", "end") and len(signs) > 1:
        signs.pop()
    elif token in _BEFORE_COMPARISON:
        signs[-1] = 0
    elif token in _SIGNS:
        signs[-1] += 1
        if signs[-1] > 1:
            raise _unreadable(condition, "it runs comparisons together, with no AND or OR between")


def _compares_truth_with_number(table: pl.DataFrame, test: pl.Expr) -> bool:
    """SQL takes `(9<age)<=15` for `1<=15` or `0<=15`, which every row meets."""

    def dtype(part: pl.Expr) -> pl.DataType:
        return table.lazy().select(part).collect_schema().dtypes()[0]

    parts = test.meta.pop()
    if dtype(test) == pl.Boolean and any(dtype(part) == pl.Boolean for part in parts):
        numbers = (table.select(part).to_series() for part in parts if dtype(part).is_numeric())
        if not all(((values == 0) | (values == 1)).all() for values in numbers):
            return True
    return any(_compares_truth_with_number(table, part) for part in parts)


def _unreadable(condition: str, cause: str) -> InputError:
    return InputError(f"The condition {condition!r} cannot be applied: {cause}. {_EXAMPLE}")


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


def columns_in(condition: str) -> list[str]:
    """The names in a condition that may be columns. Without a table, a label can pass for one."""
    start = rf"(?:^|[&|(]|\b(?:and|or|not)\b)\s*(?:{NUMBER}\s*[<>]=?)?"
    heads = re.findall(rf"{start}((?:(?!\b(?:and|or|not) )[^&|(<>=!])+)[<>=!]", condition, re.I)
    names = [head.strip() for head in heads]
    with suppress(pl.exceptions.PolarsError):
        names += pl.sql_expr(condition).meta.root_names()
    return list(dict.fromkeys(names))


def keep_matching(part: Part, condition: str) -> Part:
    table = part.table
    answers = matches(table, condition)
    kept = table.filter(answers)
    if kept.is_empty():
        raise InputError(f"No row of {part.name} meets the condition {condition!r}.")
    if not (excluded := table.height - kept.height):
        return part
    unknown = f", {n:,} of them for an unknown value" if (n := answers.null_count()) else ""
    text = f"--where excluded {excluded:,} of {counted(table.height, 'row')}{unknown}."
    return part.with_table(kept).with_note("rows-excluded", text)
