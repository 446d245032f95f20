"""Comparisons of one column with a label or a number, as an audit writes them and as SQL does.

Names such as `home town=St. John's` have no quotes, so only the table can tell where one ends.
"""

import operator
import re
from collections.abc import Iterator
from functools import cache, reduce

import polars as pl

from fairhear.corpus.columns.labels import Labels, as_numbers, holds_numbers, is_label_list, tidied
from fairhear.corpus.columns.roles import column_named
from fairhear.errors import InputError, first_few
from fairhear.table import RESERVED

TEXT = r"'(?:[^']|'')*'"
IDENTIFIER = r'"(?:[^"]|"")*"|`[^`]*`|[^\W\d]\w*'
NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|inf)"
_END = r"(?=\s*(?:\Z|[&),;]|\|(?!\|)|--|/\*|\b(?:and|or|xor|then)\b))"
_EQUALS = r"\s*(==?|!=|<>)\s*"
_ORDER = r"\s*(<=?|>=?)\s*"
_SIGNS = {
    "=": operator.eq,
    "==": operator.eq,
    "!=": operator.ne,
    "<>": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Labels that would be read as quoted text, or as a label and a second comparison.
_NEEDS_QUOTES = re.compile(r"^'.*'$| & .*[=<>]", re.DOTALL)

# Each row's answer, and the text after the comparison.
Reading = tuple[pl.Series, str]


def label_name(column: str, label: str) -> str:
    """The name of a group, which is also a condition that selects it."""
    if _NEEDS_QUOTES.search(label):
        label = "'{}'".format(label.replace("'", "''"))
    return f"{column}={label}"


def all_of(answers: list[pl.Series]) -> pl.Series:
    """Unknown if any is, unlike SQL's AND: who could not be in a slice is not in the rest."""
    return reduce(operator.mul, (each.cast(pl.Int8) for each in answers)).cast(pl.Boolean)


class Comparisons:
    """Reads the comparison that a text starts with, against one table."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._table = table
        self._labels = cache(lambda column: Labels(table[column]))

    def read(self, text: str, *, flags: bool) -> Reading | None:
        """None leaves the text to SQL. With `flags`, a column of true and false may stand alone."""
        reading = self._range(text) or self._label_first(text)
        columns = list(self._columns(text))
        for column, rest in columns:
            if holds_numbers(self._table[column]):
                reading = reading or self._number(column, rest)
            if self._holds_labels(column):
                reading = reading or self._bare_label(column, rest) or self._quoted(column, rest)
                reading = reading or (self._flag(column, rest) if flags else None)
        if not reading:
            for column, rest in columns:
                self._refuse_absent_label(column, rest)
        return reading

    def _columns(self, text: str) -> Iterator[tuple[str, str]]:
        """Each column that the text may start with, and the text after it."""
        names = sorted(self._table.columns, key=lambda n: (-len(n.strip()), not text.startswith(n)))
        for name in names:
            if found := re.match(rf"\s*{re.escape(name.strip())}(?!\w)", text, re.IGNORECASE):
                yield name, text[found.end() :]
        found = re.match(IDENTIFIER, text)
        if found and (column := column_named(self._table, unquoted(found[0]))):
            yield column, text[found.end() :]

    def _holds_labels(self, column: str) -> bool:
        dtype = self._table.schema[column]
        is_plain = not (dtype.is_nested() or dtype.is_numeric() or dtype in (pl.Binary, pl.Object))
        return is_plain or is_label_list(dtype)

    def _is_metadata(self, column: str) -> bool:
        """Ids and transcripts are compared letter for letter, and dates as dates."""
        dtype = self._table.schema[column]
        return column not in RESERVED and (dtype == pl.String or is_label_list(dtype))

    def _range(self, text: str) -> Reading | None:
        """`9<age<=15`"""
        if not (low := _match(f"({NUMBER}){_ORDER}", text)):
            return None
        for column, rest in self._columns(text[low.end() :]):
            high = _match(f"{_ORDER}({NUMBER}){_END}", rest)
            if high and high[1][0] == low[2][0] and holds_numbers(self._table[column]):
                values = as_numbers(self._table[column])
                inside = _SIGNS[low[2]](float(low[1]), values)
                return inside & _SIGNS[high[1]](values, float(high[2])), rest[high.end() :]
        return None

    def _number(self, column: str, rest: str) -> Reading | None:
        """`age<=8`"""
        if not (found := _match(rf"\s*(==?|!=|<>|<=?|>=?)\s*({NUMBER}){_END}", rest)):
            return None
        values, compare = self._table[column], _SIGNS[found[1]]
        if values.dtype.is_integer() and re.fullmatch(r"[+-]?\d{1,18}", found[2]):
            return compare(values.cast(pl.Int128), int(found[2])), rest[found.end() :]
        return compare(as_numbers(values), float(found[2])), rest[found.end() :]

    def _bare_label(self, column: str, rest: str) -> Reading | None:
        """`accent=Irish English`: the longest stretch that is one of the column's labels."""
        if not (sign := _match(_EQUALS, rest)):
            return None
        # Millions of ids or transcripts would take long to group.
        if column in RESERVED and _match(f"{_EQUALS}{TEXT}{_END}", rest):
            return None
        # In an audit's name, a second `=` belongs to the label.
        starts = dict.fromkeys([1, sign.end()] if rest.startswith("=") else [sign.end()])
        ends = [found.start() for found in re.finditer(_END, rest, re.IGNORECASE | re.ASCII)]
        for end in reversed(ends):
            for start in starts:
                label = rest[start:end].strip(" ")
                is_audits = start == 1 and column not in RESERVED
                if not label or _NEEDS_QUOTES.search(label) or label.lower() == "null":
                    continue
                if column_named(self._table, label) and not is_audits:
                    continue
                if self._labels(column).occurs(_key(label)):
                    answers = self._labels(column).has(_key(label))
                    return _signed(sign[1], answers), rest[end:]
        return None

    def _quoted(self, column: str, rest: str) -> Reading | None:
        """`accent = 'Irish'`, `accent IN ('Irish', 'Welsh')`, `accent IS NULL`"""
        if not self._is_metadata(column):
            return None
        if found := _match(f"{_EQUALS}({TEXT}){_END}", rest):
            answers = _signed(found[1], self._has_any(column, found[2]))
        elif found := _match(rf"\s*(not\s+)?in\s*\(((?:\s*{TEXT}\s*,?)+)\){_END}", rest):
            answers = _signed("!=" if found[1] else "=", self._has_any(column, found[2]))
        elif found := _match(rf"\s*is\s+(not\s+)?null{_END}", rest):
            answers = _signed("!=" if found[1] else "=", self._labels(column).unknown())
        elif found := _match(rf"\s*is\s+(not\s+)?distinct\s+from\s*({TEXT}){_END}", rest):
            having = self._has_any(column, found[2]).fill_null(False)
            answers = _signed("=" if found[1] else "!=", having)
        elif found := _match(rf"\s*(not\s+)?like\s*({TEXT}){_END}", rest):
            having = self._labels(column).matching(pl.sql_expr(f"spelling ILIKE {found[2]}"))
            answers = _signed("!=" if found[1] else "=", having)
        else:
            return None
        return answers, rest[found.end() :]

    def _label_first(self, text: str) -> Reading | None:
        """`'Irish' = accent`"""
        found = _match(f"({TEXT}){_EQUALS}((?u:{IDENTIFIER})){_END}", text)
        if not found:
            return None
        column = column_named(self._table, unquoted(found[3]))
        if not column or not self._is_metadata(column):
            return None
        return _signed(found[2], self._has_any(column, found[1])), text[found.end() :]

    def _flag(self, column: str, rest: str) -> Reading | None:
        """A flag such as `in_cohort` comes back from a CSV or Kaldi file as text."""
        if _match(_END, rest) and set(self._labels(column).spellings()) <= {"true", "false"}:
            return self._labels(column).has("true"), rest
        return None

    def _has_any(self, column: str, quoted: str) -> pl.Series:
        keys = (_key(unquoted(each)) for each in re.findall(TEXT, quoted))
        return reduce(operator.or_, map(self._labels(column).has, keys))

    def _refuse_absent_label(self, column: str, rest: str) -> None:
        found = _match(rf"{_EQUALS}([^'\"`(:|=<>]+?){_END}", rest)
        if found and self._is_metadata(column) and not column_named(self._table, found[2]):
            known = self._labels(column).spellings().values()
            raise InputError(
                f"No row has the {column} {found[2]!r}. There are: {first_few(known)}. "
                "Correct it, or put it in 'single quotes' if it is right."
            )


def unquoted(token: str) -> str:
    mark = token[0]
    return token[1:-1].replace(2 * mark, mark) if mark in "'\"`" else token


def _match(pattern: str, text: str) -> re.Match[str] | None:
    return re.match(pattern, text, re.IGNORECASE | re.ASCII | re.DOTALL)


def _key(label: str) -> str:
    return str(tidied(pl.Series([label])).item())


def _signed(sign: str, answers: pl.Series) -> pl.Series:
    return answers if sign.startswith("=") else ~answers
