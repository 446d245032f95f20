"""The result of applying a cohort's rule to a corpus."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.cohorts.rules import Rule
from fairhear.result import Result, attributes


@dataclass(frozen=True, eq=False)
class Labelling(Result):
    """`table[column]` is true in the cohort, false for everyone else, and null where unknown."""

    command = "label"

    table: pl.DataFrame
    column: str
    rule: Rule
    seen_before: int
    """Speakers that the rule was found on."""
    out: str | None

    def speakers(self, side: bool | None) -> int:
        return self.table["speaker"].filter(self.table[self.column].eq_missing(side)).n_unique()

    def figures(self) -> dict[str, Any]:
        return {
            "cohort": self.rule.name,
            "speakers": self.speakers(True),
            "rest_speakers": self.speakers(False),
            "unknown_speakers": self.speakers(None),
            **attributes(self, "column", "seen_before", "out"),
        }
