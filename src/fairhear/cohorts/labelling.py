"""The result of applying a cohort's rule to a corpus."""

from dataclasses import dataclass
from typing import Any

import polars as pl

import fairhear
from fairhear.cohorts.rules import ClassifierRule, Rule
from fairhear.corpus.columns import unused_name
from fairhear.result import notebook_view

FORMAT_VERSION = 1
IN_COHORT = "in_cohort"


def labels_of(rule: Rule, table: pl.DataFrame, device: str) -> list[pl.Series]:
    """IN_COHORT, and a classifier's probability too."""
    if not isinstance(rule, ClassifierRule):
        return [rule.label(table, device).alias(IN_COHORT)]
    probability = rule.probability(table, device)
    return [probability, (probability >= rule.threshold).alias(IN_COHORT)]


def with_labels(table: pl.DataFrame, *labels: pl.Series) -> pl.DataFrame:
    """A column that has the name of a new one is kept as `source_<name>`."""
    taken = (each.name for each in labels if each.name in table.columns)
    return table.rename({name: unused_name(name, table) for name in taken}).with_columns(labels)


@dataclass(frozen=True, eq=False)
class Labelling:
    """`table[column]` is true in the cohort, false in the rest, and null where unknown."""

    table: pl.DataFrame
    column: str
    rule: Rule
    seen_before: int
    """Speakers that the rule was found on."""
    notes: tuple[str, ...]
    out: str | None

    _repr_html_ = notebook_view("label")

    def speakers(self, side: bool | None) -> int:
        return self.table["speaker"].filter(self.table[self.column].eq_missing(side)).n_unique()

    def to_dict(self) -> dict[str, Any]:
        return {
            "cohort": self.rule.name,
            "column": self.column,
            "speakers": self.speakers(True),
            "rest_speakers": self.speakers(False),
            "unknown_speakers": self.speakers(None),
            "seen_before": self.seen_before,
            "notes": list(self.notes),
            "out": self.out,
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }
