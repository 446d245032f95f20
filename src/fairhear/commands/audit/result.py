"""The result of an audit."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

import polars as pl

from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.census import CensusDetail
from fairhear.cohorts.verdicts import TOO_FEW, WORSE
from fairhear.commands.audit.adjustment import Level
from fairhear.commands.audit.describe import Description
from fairhear.options import plain
from fairhear.result import Result, attributes
from fairhear.scoring.result import COUNTS, Score
from fairhear.stats.ratio import Estimate

TO_TRANSCRIBE = "transcribe-next.xlsx"


@dataclass(frozen=True)
class Totals:
    """One side of a comparison."""

    speakers: int
    utterances: int
    hours: float | None
    words: int | None
    errors: int | None
    confidence: float | None

    @property
    def wer(self) -> float | None:
        return self.errors / self.words if self.words and self.errors is not None else None

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "wer": self.wer}


@dataclass(frozen=True, eq=False)
class Cohort:
    source: str
    rule: Rule
    verdict: str
    p_value: float | None
    """Corrected for everything that the audit tried."""
    speakers_needed: int | None
    counted_in: str
    """`speaker`, or the `recording` or `area` that its label belongs to."""
    units: int
    rest_units: int
    held_out: bool
    """Found by a search, and measured only on speakers that had no part in finding it."""
    totals: Totals
    rest: Totals
    share: float
    unknown_share: float
    wer_gap: Estimate
    confidence_gap: Estimate
    adjusted_gap: Estimate
    within_speaker_gap: float | None
    """Among the speakers who have rows on both sides, as with two devices."""
    confidence_wer_correlation: float | None
    left_out: dict[str, int]
    member: pl.Series = field(repr=False)
    """For each row of the audit's table; null where the row was in neither side."""
    conditions: dict[str, tuple[Level, ...]] = field(default_factory=dict, repr=False)
    description: Description | None = field(default=None, repr=False)
    census: CensusDetail | None = None
    transcribe_next: tuple[str, ...] = field(default=(), repr=False)
    verdict_without_runaways: str | None = None
    """Set only where a finding comes or goes once runaway outputs' errors are capped."""
    file: str = ""
    """Where under `out` the rule is saved."""

    @property
    def name(self) -> str:
        return self.rule.name

    @property
    def speakers(self) -> int:
        return self.totals.speakers

    @property
    def wer(self) -> float | None:
        return self.totals.wer

    @property
    def gap(self) -> float | None:
        return self.wer_gap.value

    @property
    def gap_interval(self) -> tuple[float, float | None] | None:
        return self.wer_gap.interval

    @property
    def lost_share(self) -> float:
        """Of its utterances, those in the ledger."""
        lost = sum(self.left_out.values())
        return lost / max(lost + self.totals.utterances, 1)

    @property
    def judged_gap(self) -> Estimate:
        """The one that the verdict rests on."""
        return self.confidence_gap if self.totals.words is None else self.wer_gap

    def to_dict(self) -> dict[str, Any]:
        result = {"source": self.source, "name": self.name, **self.totals.to_dict()}
        for name in (each.name for each in fields(self)):
            value = getattr(self, name)
            if isinstance(value, Estimate):
                name = name.removeprefix("wer_")
                result |= {name: value.value, f"{name}_interval": plain(value.interval)}
            elif name not in ("rule", "totals", "member"):
                result[name] = plain(value)
        return result


@dataclass(frozen=True)
class Method:
    """The worst cohort that one way of looking found: a row of the paper's Table 2."""

    method: str
    cohort: str
    gap: float | None
    share: float
    measured_on: str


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
    table: pl.DataFrame
    speaker_table: pl.DataFrame
    voice_map: pl.DataFrame | None
    out: str | None = None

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
        worst = self.worst_cohort
        return {
            "basis": self.basis,
            "overall": {key: score[key] for key in unscored} | self.totals.to_dict(),
            "worst_cohort": worst and attributes(worst, "name", "wer"),
            **attributes(self, "cohorts", "gini", "confidence_wer_correlation", "methods"),
            **attributes(self, "adjusted_for", "skipped_columns"),
        }

    def __repr__(self) -> str:
        worse = [cohort.name for cohort in self.worse]
        return f"Audit(wer={self.totals.wer}, cohorts={len(self.cohorts)}, worse={worse})"
