"""A cohort's rule as columns of a corpus."""

import polars as pl

from fairhear.cohorts.rules import ClassifierRule, Rule
from fairhear.corpus.columns.roles import unused_name

IN_COHORT = "in_cohort"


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
