"""How a system does for each set of speakers, and its verdict."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

from fairhear.cohorts.rules import Rule
from fairhear.cohorts.terms.rates import TermRates
from fairhear.stats.ratio import Estimate

PASSED, WORSE, INCONCLUSIVE, BASELINE = "passed", "worse", "inconclusive", "baseline"
OVER_LIMIT, NOT_JUDGED = "over limit", "not judged"
BLOCKING = (WORSE, OVER_LIMIT, INCONCLUSIVE)


class Role(StrEnum):
    """What the gate asks of a set of speakers."""

    COHORT = "cohort"
    """To be shown within the margin."""
    BY = "by"
    """The same, unless they are too few or too unlike for that. Then, not to be plainly worse."""
    SCREENED = "screened"
    """Not to be shown worse."""
    REST = "rest"
    """Nothing: they are the other groups of a column, which are judged one by one."""


def _keys(**estimates: Estimate) -> dict[str, Any]:
    keys: dict[str, Any] = {}
    for name, estimate in estimates.items():
        keys[name] = estimate.value
        keys[f"{name}_interval"] = estimate.interval and list(estimate.interval)
    return keys


@dataclass(frozen=True)
class Outcome:
    """How one system does for one set of speakers: a cohort, everyone else, or everyone."""

    name: str
    role: Role
    speakers: int
    words: int
    errors: int
    baseline_wer: float | None
    werr: Estimate
    verdict: str
    counted_in: str
    """`speaker`, or `recording` or `area` where there are fewer of those."""
    units: int
    terms: TermRates = field(default_factory=TermRates, compare=False)
    """No verdict rests on these."""

    @property
    def wer(self) -> float:
        return self.errors / self.words

    def to_dict(self) -> dict[str, Any]:
        keys = {name: value for name, value in vars(self).items() if name != "terms"}
        keys |= {"role": str(self.role), "wer": self.wer, **_keys(werr=self.werr)}
        return keys | self.terms.to_dict()


@dataclass(frozen=True)
class CohortOutcome:
    bottom: Outcome
    top: Outcome
    baseline_gap: float | None
    gap: Estimate
    gap_change: Estimate
    gap_reduction: Estimate
    gap_trend: str | None = None
    """`narrowed` or `widened`, if that is shown."""
    levelled_down: str | None = None
    """`only` or `mostly`, if the gap narrowed for the better-served side getting worse."""

    @property
    def name(self) -> str:
        return self.bottom.name

    @property
    def gated(self) -> list[Outcome]:
        return [side for side in (self.bottom, self.top) if side.role != Role.REST]

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **_figures(self),
            "passed": not any(side.verdict in BLOCKING for side in self.gated),
            **self.bottom.terms.to_dict(),
            "bottom": self.bottom.to_dict(),
            "top": self.top.to_dict(),
        }


def _figures(cohort: CohortOutcome | None) -> dict[str, Any]:
    names = ("gap", "bottom_werr", "top_werr", "gap_change", "gap_reduction")
    words = {name: getattr(cohort, name, None) for name in ("gap_trend", "levelled_down")}
    if cohort is None:
        return _keys(**dict.fromkeys(names, Estimate())) | words
    found = cohort.gap, cohort.bottom.werr, cohort.top.werr, cohort.gap_change, cohort.gap_reduction
    return _keys(**dict(zip(names, found, strict=True))) | words


@dataclass(frozen=True)
class Breach:
    """A cohort's `figure`, its `wer` or its `gap_rise`, is over the limit set for it."""

    name: str
    figure: str
    value: float
    limit: float


@dataclass(frozen=True)
class SystemOutcome:
    """`gap`, `bottom_werr` and `top_werr` are those of the first cohort, and None without one."""

    name: str
    overall: Outcome
    cohorts: tuple[CohortOutcome, ...]
    screened: tuple[CohortOutcome, ...] = ()
    """The groups of the corpus's labels that nobody named."""
    unlabelled: tuple[Outcome, ...] = ()
    over_limit: tuple[Breach, ...] = ()
    verdict_without_runaways: str | None = None
    """Set only if it differs from `verdict`."""

    @property
    def gated(self) -> list[Outcome]:
        sides = (side for each in (*self.cohorts, *self.screened) for side in each.gated)
        return [self.overall, *sides, *self.unlabelled]

    @property
    def not_judged(self) -> list[Outcome]:
        """The groups that were named, and could neither clear the margin nor be shown worse."""
        return [side for side in self.gated if (side.role, side.verdict) == (Role.BY, NOT_JUDGED)]

    @property
    def verdict(self) -> str:
        verdicts = {side.verdict for side in self.gated} | {OVER_LIMIT for _ in self.over_limit}
        return next(each for each in (*BLOCKING, PASSED, BASELINE) if each in verdicts)

    @property
    def passed(self) -> bool:
        return self.verdict not in BLOCKING

    @property
    def gap(self) -> float | None:
        return self.cohorts[0].gap.value if self.cohorts else None

    @property
    def bottom_werr(self) -> float | None:
        return self.cohorts[0].bottom.werr.value if self.cohorts else None

    @property
    def top_werr(self) -> float | None:
        return self.cohorts[0].top.werr.value if self.cohorts else None

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(self._warnings())

    def _warnings(self) -> Iterator[str]:
        for cohort in self.cohorts:
            if cohort.levelled_down:
                is_behind = (cohort.baseline_gap or 0) > 0
                loser = "everyone else" if is_behind else "the cohort itself, which was ahead,"
                yield (
                    f"With {self.name}, the gap for {cohort.name} closed "
                    f"{cohort.levelled_down} because {loser} got worse."
                )
        if self.verdict_without_runaways:
            yield (
                f"The verdict on {self.name} turns on a few runaway outputs, far longer than the "
                f"speech. With their errors capped, it is {self.verdict_without_runaways}."
            )

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "passed": self.passed,
            "verdict": self.verdict,
            **_figures(self.cohorts[0] if self.cohorts else None),
            "wer": self.overall.wer,
            **_keys(werr=self.overall.werr),
            **self.overall.terms.to_dict(),
            "overall": self.overall.to_dict(),
            "cohorts": [cohort.to_dict() for cohort in self.cohorts],
            "screened": [cohort.to_dict() for cohort in self.screened],
            "unlabelled": [side.to_dict() for side in self.unlabelled],
            "blocked_by": list(
                dict.fromkeys(
                    [side.name for side in self.gated if side.verdict in BLOCKING]
                    + [breach.name for breach in self.over_limit]
                )
            ),
            "not_judged": [side.name for side in self.not_judged],
            "over_limit": [asdict(breach) for breach in self.over_limit],
            "verdict_without_runaways": self.verdict_without_runaways,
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
