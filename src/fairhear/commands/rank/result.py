"""The result of ranking systems."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.terms.rates import TermRates
from fairhear.cohorts.verdicts import TOO_FEW, WORSE
from fairhear.commands.rank.order import Leader, Pair
from fairhear.commands.rank.trends import Trend
from fairhear.options import plain
from fairhear.result import Result, attributes
from fairhear.stats.ratio import Estimate


@dataclass(frozen=True)
class Cell:
    """How one system serves one cohort, against how it serves everyone else."""

    name: str
    speakers: int
    words: int
    errors: int
    wer_gap: Estimate
    verdict: str
    p_value: float | None
    verdict_without_runaways: str | None
    terms: TermRates = field(repr=False)

    @property
    def wer(self) -> float | None:
        return self.errors / self.words if self.words else None

    @property
    def gap(self) -> float | None:
        return self.wer_gap.value

    def to_dict(self) -> dict[str, Any]:
        return {
            **attributes(self, "name", "speakers", "words", "errors", "wer", "gap"),
            "gap_interval": plain(self.wer_gap.interval),
            **attributes(self, "verdict", "p_value", "verdict_without_runaways"),
            **self.terms.to_dict(),
        }


@dataclass(frozen=True)
class Ranked:
    name: str
    words: int
    errors: int
    runaway_share: float
    """Of its errors, those in outputs far longer than the speech."""
    behind_best: Estimate
    """+0.1 for a tenth more errors than the system with the lowest WER."""
    worse_than: tuple[str, ...]
    tied_with: tuple[str, ...]
    better_than: tuple[str, ...]
    cohorts: tuple[Cell, ...] = field(repr=False)
    terms: TermRates = field(repr=False)

    @property
    def wer(self) -> float:
        return self.errors / self.words

    @property
    def rank(self) -> int:
        """One more than the number of systems that are shown to be better."""
        return 1 + len(self.worse_than)

    @property
    def rank_range(self) -> tuple[int, int]:
        return self.rank, self.rank + len(self.tied_with)

    @property
    def worst_cohort(self) -> Cell | None:
        """The highest WER among the cohorts with enough speakers to judge."""
        judged = (cell for cell in self.cohorts if cell.verdict != TOO_FEW)
        return max(judged, key=lambda cell: cell.wer or 0, default=None)

    def to_dict(self) -> dict[str, Any]:
        worst = self.worst_cohort
        return {
            **attributes(self, "name", "rank", "rank_range", "wer", "words", "errors"),
            "behind_best": self.behind_best.value,
            "behind_best_interval": plain(self.behind_best.interval),
            **attributes(self, "worse_than", "tied_with", "better_than", "runaway_share"),
            "worst_cohort": worst and attributes(worst, "name", "wer", "gap", "verdict"),
            **self.terms.to_dict(),
            "cohorts": plain(self.cohorts),
        }


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(Result):
    """`systems` come best first. Their `cohorts`, and `best`, are in the order of `shared`."""

    command = "rank"

    systems: tuple[Ranked, ...]
    pairs: tuple[Pair, ...]
    shared: tuple[Cohort, ...]
    """Each cohort, measured on the mean of the systems' errors. Worst first."""
    best: tuple[Leader, ...]
    trends: tuple[Trend, ...] | None
    """Of releases: everyone's, then each cohort's."""
    speakers: int
    utterances: int
    unit: str
    skipped_columns: dict[str, str]
    table: pl.DataFrame
    """A row for each `system` and scored utterance: its counts, texts and metadata."""
    out: str | None = None

    @property
    def worse_in_all(self) -> list[Cohort]:
        """Shown worse over all systems, and not through some alone: each has the gap itself."""
        return [
            cohort
            for cohort, cells in zip(self.shared, self.cells, strict=True)
            if cohort.verdict == WORSE and all((c.wer_gap.interval or [0])[0] > 0 for c in cells)
        ]

    @property
    def cells(self) -> list[tuple[Cell, ...]]:
        """For each cohort, a cell for each system."""
        return list(zip(*(system.cohorts for system in self.systems), strict=True))

    def figures(self) -> dict[str, Any]:
        return {
            **attributes(self, "systems", "pairs", "shared"),
            "worse_in_all": [cohort.name for cohort in self.worse_in_all],
            **attributes(self, "best", "trends", "speakers", "utterances", "unit"),
            "skipped_columns": self.skipped_columns,
        }

    def __repr__(self) -> str:
        return f"Ranking({', '.join(f'{each.name}={each.wer:.4f}' for each in self.systems)})"
