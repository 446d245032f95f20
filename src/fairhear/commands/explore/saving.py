"""New files in the folder of results: a filter as a cohort, and the corrected corpus."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import polars as pl

from fairhear.cohorts.files import file_names, rule_files
from fairhear.cohorts.rules import Rule, SqlRule
from fairhear.commands.explore.decisions import ACTIONS, DROPPED, MENDED, with_texts
from fairhear.commands.explore.filters import condition_on, selected
from fairhear.commands.explore.index import Index
from fairhear.commands.explore.results import Results
from fairhear.commands.explore.view import View
from fairhear.corpus.formats.writer import FORMATS
from fairhear.corpus.save import Conversion, save_corpus
from fairhear.errors import InputError
from fairhear.options import check_choice
from fairhear.runtime.files import atomic_path
from fairhear.table import column_or_null

_RULES = ("cohort", "speaker", "where")
_ENDINGS = {
    "kaldi": "",
    "audiofolder": "",
    "nemo": ".json",
    "lhotse": ".jsonl.gz",
    "text": ".txt",
}
_MUST_LABEL = "A cohort must be able to label new speech before any recogniser has heard it."


def save_cohort(index: Index, view: View) -> Path:
    """The file records every speaker of these results, since the filter was chosen on them."""
    rule, results = _rule_of(index, view), index.results
    (name,) = (Path(each).stem for each in file_names([rule.name]))
    path = _unused(results.folder / "saved-cohorts", name, ".json")
    (write,) = rule_files({name: rule}, results.rows).values()
    assert callable(write)
    with atomic_path(path) as fresh:
        write(fresh)
    return path


def _rule_of(index: Index, view: View) -> Rule:
    if not view.filters:
        raise InputError("There is no filter to save.")
    if beyond := [each.name for each in view.filters if each.kind not in _RULES]:
        raise InputError(f"{_MUST_LABEL} Take out this filter: {beyond[0]}.")
    first, *others = view.filters
    if first.kind == "cohort" and not others and index.cohorts[first.value].get("file"):
        return index.rule(first.value)
    rule, shown = SqlRule(" & ".join(_conditions(index, view))), selected(index, view)
    try:
        found = rule.label(index.corpus.drop("hypothesis", "confidence", strict=False))
    except InputError:
        found = None
    # An `errors` of the corpus's own is not the one that the filter meant.
    if found is None or (found.fill_null(False) != shown).any():
        raise InputError(f"{_MUST_LABEL} Filter by the corpus's own columns alone.")
    return rule


def _conditions(index: Index, view: View) -> Iterator[str]:
    for kind, value in view.filters:
        if kind == "speaker":
            yield condition_on(index.results.rows, "speaker", "=", value)
        elif len(view.filters) > 1 and re.search(r"(?i)\bx?or\b|\|", value):
            yield f"({value})"
        else:
            yield value


@dataclass(frozen=True, eq=False)
class Corrected:
    """The corpus with the decisions applied."""

    table: pl.DataFrame
    counts: dict[str, int]
    """Of the decisions applied, by action."""
    outdated: list[str]
    """The ids of those that no longer fit it."""

    @classmethod
    def of(cls, index: Index) -> "Corrected":
        corpus, stored = index.results.corpus, index.decisions.read()
        decisions = with_texts(stored, corpus)
        fitting = decisions.filter("is_same")
        if (mended := fitting.filter(action=MENDED).select("id", text="mended")).height:
            corpus = corpus.with_columns(column_or_null(corpus, "text", pl.String))
            corpus = corpus.update(mended, on="id")
        dropped = fitting.filter(action=DROPPED)["id"]
        is_applied = (pl.col("action") == MENDED) & pl.col("text").eq_missing(pl.col("mended"))
        changed = decisions.filter(~pl.col("is_same"), ~is_applied)["id"]
        absent = stored.filter(action=MENDED).join(decisions, on="id", how="anti")["id"]
        return cls(
            corpus.filter(~pl.col("id").is_in(dropped.implode())),
            {action: fitting.filter(action=action).height for action in ACTIONS},
            [*changed, *absent],
        )


def export(results: Results, table: pl.DataFrame, to: str) -> Conversion:
    """Under a new name each time, so that nothing is ever replaced."""
    if results.lacks:
        raise InputError(f"Of the corpus, these results lack {results.lacks}. Start with --corpus.")
    ending = _ENDINGS.get(check_choice("The format", to, FORMATS), f".{to}")
    if table.is_empty():
        raise InputError("Every utterance is dropped, so there is nothing to export.")
    path = _unused(results.folder / "corrected", "corpus" if ending else to, ending)
    return save_corpus(table, path, to)


def _unused(folder: Path, stem: str, ending: str) -> Path:
    paths = (folder / f"{stem}{f'-{number}' * (number > 1)}{ending}" for number in count(1))
    return next(path for path in paths if not path.exists())
