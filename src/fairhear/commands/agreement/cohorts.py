"""Whether people disagree more on a cohort, beside whether the recogniser errs more on it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import polars as pl

from fairhear.cohorts.evidence import Measure, split
from fairhear.cohorts.units import Units
from fairhear.cohorts.verdicts import Verdict, finest_levels, judge
from fairhear.commands.agreement.versions import Tally
from fairhear.stats.ratio import ALPHA, Ratio, Side, as_gap, compare_rates

_FEW_UTTERANCES = 5


@dataclass(frozen=True)
class Candidate:
    """`inside` labels each utterance. The cohorts of a `family` share one part of the risk."""

    name: str
    family: str
    inside: pl.Series


@dataclass(frozen=True)
class Group:
    """A cohort, or the rest."""

    tally: Tally
    speakers: int
    mean_length: float | None
    wer: float | None

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Group":
        words = rows["words"].sum() if "words" in rows.columns else 0
        return cls(
            Tally.of(rows),
            rows["speaker"].n_unique(),
            rows.select(pl.col("length").mean()).item(),
            float(rows["errors"].sum()) / float(words) if words else None,
        )

    def to_dict(self) -> dict[str, Any]:
        rest = {"speakers": self.speakers, "mean_length": self.mean_length, "wer": self.wer}
        return self.tally.to_dict() | rest


@dataclass(frozen=True)
class Increase:
    """(cohort - rest) / rest. An end of the interval is None where it has no bound."""

    ratio: Ratio
    judged: Verdict

    @property
    def estimate(self) -> float | None:
        return as_gap(self.ratio.estimate)

    @property
    def interval(self) -> list[float | None] | None:
        return list(map(as_gap, self.ratio.interval)) if self.ratio.interval else None


@dataclass(frozen=True)
class Comparison:
    name: str
    cohort: Group
    rest: Group
    unknown: int
    """Utterances on neither side."""
    pdr_increase: Increase
    wer_gap: Increase | None

    def to_dict(self) -> dict[str, Any]:
        pdr, wer = self.pdr_increase, self.wer_gap
        return {
            "name": self.name,
            **self.cohort.to_dict(),
            "rest": self.rest.to_dict(),
            "unknown_utterances": self.unknown,
            "pdr_increase": pdr.estimate,
            "pdr_increase_interval": pdr.interval,
            "p_value": pdr.judged.p_value,
            "verdict": pdr.judged.verdict,
            "speakers_needed": pdr.ratio.speakers_needed,
            "wer_gap": wer and wer.estimate,
            "wer_gap_interval": wer and wer.interval,
            "wer_p_value": wer and wer.judged.p_value,
            "wer_verdict": wer and wer.judged.verdict,
        }


def compare_cohorts(
    utterances: pl.DataFrame, units: Units, candidates: Sequence[Candidate], seed: int
) -> list[Comparison]:
    """One correction covers every cohort, and both PDR and WER."""
    table = utterances.select(pl.col("^(speaker|disagreement|pattern|length|errors|words)$"))
    disagreement = Measure.of(units, table["disagreement"], table["disagreement"].is_not_null())
    tests = {"pdr": (disagreement, _pdr_ratio)}
    if "words" in table.columns:
        tests["wer"] = Measure.of(units, table["errors"], table["words"]), _wer_ratio
    families = [f"{name} {candidate.family}" for candidate in candidates for name in tests]
    levels = iter(finest_levels(families))
    ratios, groups = [], []
    for candidate in candidates:
        groups.append([Group.of(table.filter(rows)) for rows in split(candidate.inside)])
        for measure, test in tests.values():
            at_level = partial(test, seed=seed, level=next(levels))
            ratios.append(measure.compare(candidate.inside, (), at_level))
    increases = map(Increase, ratios, judge(ratios, families))
    return [
        Comparison(
            candidate.name,
            cohort,
            rest,
            unknown=candidate.inside.null_count(),
            pdr_increase=next(increases),
            wer_gap=next(increases) if "wer" in tests else None,
        )
        for candidate, (cohort, rest) in zip(candidates, groups, strict=True)
    ]


def _wer_ratio(cohort: Side, rest: Side, seed: int, level: float) -> Ratio:
    return compare_rates(cohort, rest, seed=seed, finest_p=level)


def _pdr_ratio(cohort: Side, rest: Side, seed: int, level: float) -> Ratio:
    def is_rare(*sides: Side) -> bool:
        return bool(min(side.events.sum() for side in sides) < _FEW_UTTERANCES)

    # A side where people (almost) never disagree shows no spread, which would pass for certainty.
    # Treating the little it has as counts brings in an exact test.
    ratio = compare_rates(cohort, rest, seed=seed, finest_p=level, counts=is_rare(cohort, rest))
    agreeing = [replace(side, events=side.exposure - side.events) for side in (cohort, rest)]
    if not is_rare(*agreeing) or ratio.interval is None or ratio.p_value is None:
        return ratio
    # The same holds where they (almost) never agree.
    p_value = max(ratio.p_value, compare_rates(*agreeing, seed=seed, finest_p=level).p_value or 0)
    low, high = ratio.interval
    interval = (min(low, 1), max(high, 1)) if p_value > ALPHA else (low, high)
    return replace(ratio, interval=interval, p_value=p_value)
