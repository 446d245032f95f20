"""The result of comparing systems."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairhear.cohorts.gate.coverage import coverage_notes, coverage_of
from fairhear.cohorts.gate.outcomes import Coverage, SystemOutcome
from fairhear.cohorts.gate.pairing import Paired
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.utterances import with_corpus
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.result import Result


@dataclass(frozen=True, eq=False)
class Comparison(Result):
    command = "compare"

    baseline: SystemOutcome
    candidates: tuple[SystemOutcome, ...]
    cohorts: tuple[Coverage, ...]
    table: pl.DataFrame = field(repr=False)
    """A row for each `system` and scored utterance: its counts, texts and metadata."""
    unit: str
    out: str | None = None

    @classmethod
    def of(
        cls,
        outcomes: Sequence[SystemOutcome],
        members: Mapping[Rule, pl.Series],
        corpus: pl.DataFrame,
        paired: Paired,
        *,
        unpaired: Ledger,
        notes: Sequence[Note] = (),
        settings: dict[str, Any],
    ) -> "Comparison":
        """The baseline's outcome is first. `members` has the rows of each cohort named."""
        ledger, measured = unpaired + paired.ledger, {each.name for each in outcomes[0].cohorts}
        cohorts = tuple(
            coverage_of(rule, member, corpus, ledger)
            for rule, member in members.items()
            if rule.name in measured
        )
        return cls(
            outcomes[0],
            tuple(outcomes[1:]),
            cohorts,
            with_corpus(paired.table, corpus, members),
            paired.unit,
            ledger=ledger,
            notes=tuple(dict.fromkeys([*coverage_notes(cohorts), *paired.notes, *notes])),
            settings=settings,
        )

    @property
    def systems(self) -> tuple[SystemOutcome, ...]:
        return (self.baseline, *self.candidates)

    @property
    def passed(self) -> bool:
        return all(candidate.passed for candidate in self.candidates)

    @property
    def utterances(self) -> int:
        return self.table.height // len(self.systems)

    def figures(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "baseline": self.baseline.to_dict(),
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "cohorts": [cohort.to_dict() for cohort in self.cohorts],
            "utterances": self.utterances,
            "unit": self.unit,
        }
