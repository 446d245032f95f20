"""What `score` returns."""

from dataclasses import dataclass, field
from typing import Any

from fairhear.cohorts.terms.rates import TermRates
from fairhear.scoring.result import Score


@dataclass(frozen=True, eq=False, repr=False)
class ScoreWithTerms(Score):
    terms: TermRates = field(default_factory=TermRates)

    def figures(self) -> dict[str, Any]:
        return super().figures() | self.terms.to_dict()
