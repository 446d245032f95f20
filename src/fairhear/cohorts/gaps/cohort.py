"""A cohort's figures, beside everyone else's."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

import polars as pl

from fairhear.cohorts.gaps.adjustment import Level
from fairhear.cohorts.gaps.describe import Contrast, Description
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.census import CensusDetail
from fairhear.cohorts.terms.rates import TermRates
from fairhear.options import plain
from fairhear.stats.ratio import Estimate


@dataclass(frozen=True)
class Totals:
    """One side of a comparison."""

    speakers: int
    utterances: int
    hours: float | None
    words: float | None
    errors: float | None
    """Whole numbers, unless they are means over systems."""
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
    failures: tuple[Contrast, ...] = field(default=(), repr=False)
    """Shares of utterances."""
    terms: TermRates = field(default_factory=TermRates, repr=False)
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
            elif name not in ("rule", "totals", "member", "terms"):
                result[name] = plain(value)
        return result | self.terms.to_dict()
