"""The result of an audit."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairhear.cohorts.gaps.cohort import Cohort, Totals
from fairhear.cohorts.terms.rates import TermRates
from fairhear.cohorts.verdicts import TOO_FEW, WORSE
from fairhear.result import Result, attributes
from fairhear.scoring.result import COUNTS, Score

TO_TRANSCRIBE = "transcribe-next.xlsx"


@dataclass(frozen=True)
class Method:
    """The worst cohort that one way of looking found: a row of the paper's Table 2."""

    method: str
    cohort: str
    gap: float | None
    share: float
    measured_on: str


@dataclass(frozen=True)
class NextStep:
    purpose: str
    command: str
    """Quoted for a POSIX shell."""


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Result):
    """`cohorts` come worst first. `table` has every row of the corpus, with its error counts."""

    command = "audit"

    basis: str
    overall: Score | None
    totals: Totals
    cohorts: tuple[Cohort, ...]
    methods: tuple[Method, ...]
    gini: float | None
    confidence_wer_correlation: float | None
    adjusted_for: tuple[str, ...]
    skipped_columns: dict[str, str]
    failures: dict[str, int]
    """The number of outputs that failed as a whole, by kind."""
    table: pl.DataFrame
    speaker_table: pl.DataFrame
    voice_map: pl.DataFrame | None
    terms: TermRates = field(default_factory=TermRates)
    out: str | None = None
    next_step: NextStep | None = None
    """Not among the figures or in the report, since it has this machine's paths."""

    @property
    def judged(self) -> list[Cohort]:
        return [cohort for cohort in self.cohorts if cohort.verdict != TOO_FEW]

    @property
    def unjudged(self) -> list[Cohort]:
        return [cohort for cohort in self.cohorts if cohort.verdict == TOO_FEW]

    @property
    def worse(self) -> list[Cohort]:
        return [cohort for cohort in self.cohorts if cohort.verdict == WORSE]

    @property
    def worst_cohort(self) -> Cohort | None:
        """The highest WER among the cohorts with enough speakers to judge."""
        judged = [cohort for cohort in self.judged if cohort.wer is not None]
        return max(judged, key=lambda cohort: cohort.wer or 0, default=None)

    def figures(self) -> dict[str, Any]:
        unscored = dict.fromkeys(("wer", "cer", "unit", *COUNTS))
        score = self.overall.to_dict() if self.overall else unscored
        worst, terms = self.worst_cohort, self.terms.to_dict()
        return {
            "basis": self.basis,
            "overall": {key: score[key] for key in unscored} | self.totals.to_dict() | terms,
            **terms,
            "worst_cohort": worst and attributes(worst, "name", "wer"),
            **attributes(self, "cohorts", "gini", "confidence_wer_correlation", "methods"),
            **attributes(self, "adjusted_for", "skipped_columns", "failures"),
        }

    def __repr__(self) -> str:
        worse = [cohort.name for cohort in self.worse]
        return f"Audit(wer={self.totals.wer}, cohorts={len(self.cohorts)}, worse={worse})"
