"""Which rows each kind of filter takes."""

import re

import polars as pl

from fairhear.cohorts.gaps.failures import KINDS
from fairhear.commands.explore.decisions import ACTIONS
from fairhear.commands.explore.index import Index
from fairhear.commands.explore.view import Filter, View
from fairhear.corpus.columns.labels import is_label_list
from fairhear.corpus.conditions.comparisons import all_of
from fairhear.corpus.conditions.where import matches
from fairhear.errors import InputError
from fairhear.options import check_choice
from fairhear.scoring.alignment import REFERENCE, SCORED_TEXTS
from fairhear.scoring.score import score_table
from fairhear.table import columns_among

_EDITS = {
    "any error": "errors",
    "substitutions": "substitutions",
    "deletions": "deletions",
    "insertions": "insertions",
}
CHANGES = {"got better": -1, "as many errors": 0, "broke": 1}
# The second takes every row, and only marks a list as being reviewed.
SUSPECTS, IN_REVIEW, UNDECIDED = "suspects", "in review", "undecided"
_LEFT_OUT = "left out"
SIGNS = ("=", "<>", "<", "<=", ">", ">=", "contains", "is unknown")


def failure_kinds(index: Index) -> list[str]:
    own = next(iter(index.results.systems.values()), pl.DataFrame())
    kinds = [kind for kind, count in _EDITS.items() if count in own]
    kinds += KINDS if index.is_aligned or "failure" in own else ()
    return [*kinds, _LEFT_OUT] if "left_out" in index.results.rows else kinds


def selected(index: Index, view: View) -> pl.Series:
    """True in the view, false for everyone else, and null where a label is unknown."""
    everyone = pl.repeat(True, index.results.rows.height, eager=True)
    return all_of([everyone, *(_rows(index, view, each) for each in view.filters)])


def _rows(index: Index, view: View, wanted: Filter) -> pl.Series:
    table, value = index.table(view.system, view.against), wanted.value
    match wanted.kind:
        case "cohort":
            return index.member(value)
        case "speaker":
            return table["speaker"] == value
        case "where":
            return matches(table, value)
        case "word":
            return _with_word(index, table, value)
        case "missed":
            return index.words(view.system).errors_with(reference=value) > 0
        case "broke" | "righted":
            new, old = (
                index.words(name).errors_with(reference=value) for name in view.both_systems
            )
            return new > old if wanted.kind == "broke" else new < old
        case "confusion":
            said, heard = wanted.words
            return index.words(view.system).errors_with(reference=said, hypothesis=heard) > 0
        case "failure":
            return _failing(index, view, table, value)
        case "change":
            new, old = (
                index.results.systems[name]["errors"].cast(pl.Int64) for name in view.both_systems
            )
            return (new - old).sign() == CHANGES[check_choice("change", value, CHANGES)]
    return _reviewed(
        index, check_choice("review", value, (SUSPECTS, IN_REVIEW, UNDECIDED, *ACTIONS))
    )


def _with_word(index: Index, table: pl.DataFrame, typed: str) -> pl.Series:
    """In the reference or the output, as typed or as the scorer would write it."""
    spellings, columns, edge = {typed.strip()}, list(SCORED_TEXTS), " "
    if index.is_aligned:
        row = pl.DataFrame({"id": "typed", "text": typed, "hypothesis": typed})
        spellings.add(score_table(row, normalize=index.results.normalizer).table[REFERENCE][0])
    elif not (columns := columns_among(table, "text", "hypothesis")):
        raise InputError("These results have no transcripts. Start the explorer with --corpus.")
    else:
        edge = r"(?:\b|\W)"
    either = "|".join(pl.escape_regex(each) for each in spellings if each)
    pattern = f"(?i)(?:^|{edge})(?:{either})(?:{edge}|$)"
    found = pl.any_horizontal(pl.col(columns).str.contains(pattern))
    return table.lazy().select(found.fill_null(False)).collect().to_series()


def _failing(index: Index, view: View, table: pl.DataFrame, kind: str) -> pl.Series:
    if check_choice("failure", kind, failure_kinds(index)) == _LEFT_OUT:
        return table["left_out"].is_not_null()
    if kind in _EDITS:
        return table[_EDITS[kind]] > 0
    none = pl.repeat(False, table.height, eager=True)
    return index.failures(view.system).get(kind, none).fill_null(False)


def _reviewed(index: Index, state: str) -> pl.Series:
    results = index.results
    rows = results.rows
    if state == IN_REVIEW:
        return rows["id"].is_not_null()
    if state == SUSPECTS:
        if results.command != "value":
            raise InputError("Only the results of value have suspects.")
        ranked = rows.top_k(results.record["listed"], by=["suspicion", "id"], reverse=[False, True])
        return rows["id"].is_in(ranked["id"].implode())
    decided = index.decisions.about(rows)
    if state == UNDECIDED:
        return ~rows["id"].is_in(decided["id"].implode())
    return rows["id"].is_in(decided.filter(action=state)["id"].implode())


def condition_on(table: pl.DataFrame, column: str, sign: str, value: str) -> str:
    """What the form's three fields say, in the words of --where."""
    check_choice("The column", column, table.columns)
    name, value = '"{}"'.format(column.replace('"', '""')), value.strip()
    text = value.replace("'", "''")
    if check_choice("The sign", sign, SIGNS) == "is unknown":
        return f"{name} IS NULL"
    kind = table.schema[column]
    if sign == "contains":
        name = name if kind == pl.String or is_label_list(kind) else f"CAST({name} AS TEXT)"
        if set(value) & set("%_\\"):
            return f"strpos(lower({name}), '{text.lower()}') > 0"
        return f"{name} ILIKE '%{text}%'"
    if kind in (pl.Date, pl.Datetime):
        if not re.fullmatch(r"\d{4}-\d\d-\d\d", value):
            raise InputError(f"The column {column} holds dates. Write one like 2024-12-31.")
        return f"CAST({name} AS DATE) {sign} DATE '{value}'"
    name = column if column.isidentifier() else name
    number = re.fullmatch(r"([+-]?\d*\.?\d+(?:e[+-]?\d+)?)\s*(%?)", value)
    if number and (kind.is_numeric() or sign not in ("=", "<>")):
        return f"{name} {sign} {float(number[1]) / 100 if number[2] else value}"
    if kind.is_numeric():
        raise InputError(f"The column {column} holds numbers, and {value!r} is not one.")
    is_truth = kind == pl.Boolean and value.lower() in ("true", "false")
    return f"{name} {sign} {value}" if is_truth else f"{name} {sign} '{text}'"
