"""A cohort's rule as columns of a corpus."""

from dataclasses import dataclass, field

import polars as pl

from fairhear.cohorts.rules import ClassifierRule, Rule
from fairhear.corpus.columns.roles import unused_name

IN_COHORT = "in_cohort"


@dataclass(frozen=True)
class Labelled(Rule):
    """A cohort whose labels were made once and are in a column."""

    column: str = field(kw_only=True)
    named_after: tuple[str, ...] = field(default=(), kw_only=True, repr=False)

    @classmethod
    def after(cls, rule: Rule, column: str) -> "Labelled":
        return cls(
            rule.name, column=column, found_on=rule.found_on, named_after=tuple(rule.columns)
        )

    def label(self, table: pl.DataFrame, device: str = "auto") -> pl.Series:
        return table[self.column]

    @property
    def columns(self) -> list[str]:
        return list(self.named_after)


def members_of(rule: Rule | None, table: pl.DataFrame, device: str) -> pl.Series:
    """Without a rule, every row's cohort is unknown."""
    if rule is None:
        return pl.repeat(None, table.height, dtype=pl.Boolean, eager=True)
    return rule.label(table, device)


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
