"""The result of comparing systems."""

from dataclasses import asdict, dataclass, field
from typing import Any

import polars as pl

import fairhear
from fairhear.cohorts.rules import Rule
from fairhear.corpus.ledger import Ledger
from fairhear.stats.ratio import Estimate

FORMAT_VERSION = 1
PASSED, WORSE, INCONCLUSIVE, BASELINE = "passed", "worse", "inconclusive", "baseline"


def _keys(**estimates: Estimate) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for name, estimate in estimates.items():
        keys[name] = estimate.value
        keys[f"{name}_interval"] = estimate.interval and list(estimate.interval)
    return keys


@dataclass(frozen=True)
class Outcome:
    """How one system does for one set of speakers: a cohort, its rest, or everyone."""

    name: str
    speakers: int
    words: int
    errors: int
    werr: Estimate
    verdict: str

    @property
    def wer(self) -> float:
        return self.errors / self.words

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "wer": self.wer, **_keys(werr=self.werr)}


@dataclass(frozen=True)
class CohortOutcome:
    bottom: Outcome
    top: Outcome
    gap: Estimate
    gap_change: Estimate
    gap_reduction: Estimate
    levelled_down: str | None
    """`only` or `mostly`, if the gap closed for the better-served side getting worse."""

    @property
    def name(self) -> str:
        return self.bottom.name

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **_figures(self),
            "passed": verdict_of([self.bottom, self.top]) in (PASSED, BASELINE),
            "bottom": self.bottom.to_dict(),
            "top": self.top.to_dict(),
        }


def _figures(cohort: CohortOutcome | None) -> dict[str, Any]:
    names = ("gap", "bottom_werr", "top_werr", "gap_change", "gap_reduction")
    if cohort is None:
        return _keys(**dict.fromkeys(names, Estimate())) | {"levelled_down": None}
    found = cohort.gap, cohort.bottom.werr, cohort.top.werr, cohort.gap_change, cohort.gap_reduction
    return _keys(**dict(zip(names, found, strict=True))) | {"levelled_down": cohort.levelled_down}


def verdict_of(outcomes: list[Outcome]) -> str:
    verdicts = {outcome.verdict for outcome in outcomes}
    return next(each for each in (WORSE, INCONCLUSIVE, PASSED, BASELINE) if each in verdicts)


@dataclass(frozen=True)
class SystemOutcome:
    """`gap`, `bottom_werr` and `top_werr` are those of the first cohort, and None without one."""

    name: str
    overall: Outcome
    cohorts: tuple[CohortOutcome, ...]
    warnings: tuple[str, ...] = ()

    @property
    def gated(self) -> list[Outcome]:
        """Each cohort and its rest; without a cohort, everyone."""
        return [side for each in self.cohorts for side in (each.bottom, each.top)] or [self.overall]

    @property
    def verdict(self) -> str:
        return verdict_of(self.gated)

    @property
    def passed(self) -> bool:
        return self.verdict in (PASSED, BASELINE)

    @property
    def gap(self) -> float | None:
        return self.cohorts[0].gap.value if self.cohorts else None

    @property
    def bottom_werr(self) -> float | None:
        return self.cohorts[0].bottom.werr.value if self.cohorts else None

    @property
    def top_werr(self) -> float | None:
        return self.cohorts[0].top.werr.value if self.cohorts else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "passed": self.passed,
            "verdict": self.verdict,
            **_figures(self.cohorts[0] if self.cohorts else None),
            "wer": self.overall.wer,
            **_keys(werr=self.overall.werr),
            "overall": self.overall.to_dict(),
            "cohorts": [cohort.to_dict() for cohort in self.cohorts],
            "warnings": list(self.warnings),
        }


@dataclass(frozen=True)
class Coverage:
    """Whom a cohort's figures rest on, whatever the system."""

    rule: Rule
    unknown_speakers: int
    seen_before: int
    """Test speakers that the cohort's file was found on."""
    left_out: dict[str, dict[str, int]]
    """Utterances by side (`bottom`, `top`, `unknown`) and reason."""

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.rule.name,
            "unknown_speakers": self.unknown_speakers,
            "seen_before": self.seen_before,
            "left_out": self.left_out,
        }


@dataclass(frozen=True, eq=False)
class Comparison:
    baseline: SystemOutcome
    candidates: tuple[SystemOutcome, ...]
    cohorts: tuple[Coverage, ...]
    table: pl.DataFrame = field(repr=False)
    """`system`, `id`, `speaker`, `words` and `errors` for each utterance that was scored."""
    unit: str
    ledger: Ledger = field(repr=False)
    notes: tuple[str, ...]
    settings: dict[str, Any]
    out: str | None = None

    @property
    def systems(self) -> tuple[SystemOutcome, ...]:
        return (self.baseline, *self.candidates)

    @property
    def passed(self) -> bool:
        return all(candidate.passed for candidate in self.candidates)

    @property
    def utterances(self) -> int:
        return self.table.height // len(self.systems)

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "baseline": self.baseline.to_dict(),
            "candidates": [candidate.to_dict() for candidate in self.candidates],
            "cohorts": [cohort.to_dict() for cohort in self.cohorts],
            "utterances": self.utterances,
            "unit": self.unit,
            "left_out": self.ledger.counts(),
            "ledger": self.ledger.to_list(),
            "notes": list(self.notes),
            "settings": self.settings,
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }
