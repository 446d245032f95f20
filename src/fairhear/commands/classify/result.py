"""The result of training the cohort classifier."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from fairhear.cohorts.labelling import IN_COHORT
from fairhear.cohorts.rules import ClassifierRule
from fairhear.result import Result, attributes
from fairhear.stats.ratio import ALPHA
from fairhear.table import SIDES

GIVEN, PROBABILITY = "given_cohort", "cohort_probability"


@dataclass(frozen=True, eq=False)
class Classification(Result):
    """`table` has `given_cohort`, `cohort_probability` and `in_cohort`.

    The figures compare held-out labels with the given ones, which may themselves be wrong.
    """

    command = "classify"

    rule: ClassifierRule
    table: pl.DataFrame = field(repr=False)
    out: str | None = None
    relabelled: str | None = None

    def speakers(self, given: bool | None, *, in_cohort: bool = False) -> int:
        """With this label; or those of them with an utterance that was put in the cohort."""
        rows = self.table.filter(pl.col(GIVEN).eq_missing(given))
        return (rows.filter(IN_COHORT) if in_cohort else rows)["speaker"].n_unique()

    def share_found(self, given: bool) -> float:
        """Of the utterances with this label, those put in the cohort. The paper's 40% is one."""
        found = self.table[IN_COHORT].filter(self.table[GIVEN] == given)
        return float(found.sum()) / found.count()

    @property
    def auroc(self) -> float:
        """The chance that a speaker of the cohort scores above one of the rest."""
        return self._ranking[0]

    @property
    def beats_chance(self) -> bool:
        return self._ranking[1] <= ALPHA

    @cached_property
    def _ranking(self) -> tuple[float, float]:
        from scipy.stats import mannwhitneyu

        middle = self.table.group_by("speaker", GIVEN).agg(pl.median(PROBABILITY)).drop_nulls()
        ours, theirs = (middle.filter(pl.col(GIVEN) == side)[PROBABILITY] for side in (True, False))
        test = mannwhitneyu(ours, theirs, alternative="greater")
        return float(test.statistic) / (len(ours) * len(theirs)), float(test.pvalue)

    def figures(self) -> dict[str, Any]:
        return {
            "cohort": self.rule.name,
            **attributes(self, "auroc", "beats_chance", "out", "relabelled"),
            "confirmed": self.share_found(True),
            "recruited": self.share_found(False),
            "speakers": {
                name: {
                    "given": self.speakers(side),
                    "in_cohort": self.speakers(side, in_cohort=True),
                }
                for name, side in SIDES.items()
            },
        }
