"""A model's output against the base's on the same rows, as the gate sees it."""

from dataclasses import dataclass

import polars as pl

from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.gate.gate import Gate, Group
from fairhear.cohorts.gate.outcomes import SystemOutcome
from fairhear.cohorts.gate.pairing import score_paired
from fairhear.commands.fix.options import FixOptions
from fairhear.table import columns_among

BEFORE, AFTER = "before", "after"


@dataclass(frozen=True, eq=False)
class Errors:
    """For each row of a table that has the base's `hypothesis`."""

    before: Measure
    after: Measure
    options: FixOptions

    @classmethod
    def of(cls, rows: pl.DataFrame, after: pl.DataFrame, options: FixOptions) -> "Errors":
        systems = {BEFORE: rows, AFTER: after.drop_nulls("hypothesis")}
        corpus = rows.drop(columns_among(rows, "hypothesis", "confidence"))
        found = score_paired(corpus, systems, options.normalize, options.language).errors
        return cls(found[BEFORE], found[AFTER], options)

    def capped(self) -> "Errors":
        """One runaway output could outweigh all the rest."""
        before, after = self.before.with_runaways_capped(), self.after.with_runaways_capped()
        return Errors(before, after, self.options)

    def outcome(self, *groups: Group) -> SystemOutcome:
        gate = Gate(self.before, groups, float(self.options.margin), self.options.seed)
        return gate.outcome(AFTER, self.after)
