"""The fairness paper's filters: dates, wake words alone, and the least confident utterances."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import polars as pl

from fairhear.cohorts.confidence import confidences
from fairhear.cohorts.rules import column_of
from fairhear.commands.audit.options import AuditOptions
from fairhear.corpus.columns.roles import column_named
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.options import listed
from fairhear.scoring.normalize import normalize_texts
from fairhear.table import columns_among


@dataclass(frozen=True)
class Filters:
    drop_lowest: float
    wake_words: Sequence[str]
    since: str | None
    until: str | None
    date_column: str

    @classmethod
    def of(cls, options: AuditOptions, table: pl.DataFrame) -> "Filters":
        since, until = (
            f"{day:%Y-%m-%d}" if isinstance(day, date) else day
            for day in (options.since, options.until)
        )
        dated = column_named(table, options.date_column) or options.date_column
        return cls(float(options.drop_lowest or 0), listed(options.wake_word), since, until, dated)


def apply_filters(
    table: pl.DataFrame, filters: Filters, language: str
) -> tuple[pl.DataFrame, Ledger]:
    ledger = Ledger()

    def drop(rows: pl.Series, reason: str) -> None:
        nonlocal table, ledger
        rows = rows.fill_null(False)
        ledger += Ledger.of(table["id"].filter(rows), reason)
        table = table.filter(~rows)
        if table.is_empty():
            raise InputError(f"The filters leave no utterance: the last were dropped as {reason}.")

    if filters.since or filters.until:
        drop(_days(table, filters.date_column).is_null(), "undated")
        first, last = _day(filters.since, date.min), _day(filters.until, date.max)
        drop(~_days(table, filters.date_column).is_between(first, last), "outside the dates")
    if filters.wake_words:
        if not (columns := columns_among(table, "text", "hypothesis")):
            raise InputError("--wake-word needs references or hypotheses, and there are none.")
        said = table.select(pl.coalesce(columns))
        spoken, wake_words = (
            normalize_texts(texts, "default", language)
            for texts in (said.to_series(), pl.Series(filters.wake_words))
        )
        drop(spoken.is_in(wake_words.implode()), "only a wake word")
    if filters.drop_lowest:
        if (confidence := confidences(table)) is None:
            raise InputError("--drop-lowest needs confidences. Give --model, or a column of them.")
        # Ties are settled by id, so that the order of the rows plays no part.
        ranks = pl.DataFrame([confidence, table["id"]]).with_row_index().drop_nulls()
        lowest = ranks.sort("confidence", "id").head(round(filters.drop_lowest * ranks.height))
        rows = pl.repeat(False, table.height, eager=True).scatter(lowest["index"], True)
        drop(rows, "among the least confident")
    return table, ledger


def _days(table: pl.DataFrame, column: str) -> pl.Series:
    text = column_of(table, column).cast(pl.String).str.strip_chars().replace("", None)
    days = text.str.head(10).str.to_date("%Y-%m-%d", strict=False)
    unread = (days.is_null() | ~text.str.contains(r"^\d{4}-")) & text.is_not_null()
    if unread.any():
        row = unread.arg_true()[0]
        raise InputError(
            f"The {column} of {table['id'][row]} is {text[row]!r}. Write dates like 2021-05-31."
        )
    return days


def _day(text: str | None, otherwise: date) -> date:
    try:
        return date.fromisoformat(text) if text else otherwise
    except ValueError:
        raise InputError(f"{text!r} is not a date. Write it like 2021-05-31.") from None
