"""Whether people disagree more on a cohort, beside whether the recogniser errs more on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import Any

import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Measure, split
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.units import Units
from fairhear.cohorts.verdicts import Verdict, finest_levels, judge
from fairhear.commands.agreement.versions import Tally
from fairhear.result import attributes
from fairhear.stats.ratio import ALPHA, Estimate, Ratio, Side, as_gap, compare_rates

_FEW_UTTERANCES = 5


@dataclass(frozen=True)
class NamedCohort:
    """`inside` labels each utterance. The cohorts of a `family` share one part of the risk."""

    rule: Rule
    family: str
    inside: pl.Series


@dataclass(frozen=True)
class Figures:
    """Of a cohort, of everyone else, or of all."""

    tally: Tally
    speakers: int
    mean_length: float | None
    wer: float | None
    word_disagreement: float | None
    """The edits between two transcripts, over their mean length."""

    @classmethod
    def of(cls, rows: pl.DataFrame, speakers: int) -> "Figures":
        words = rows["words"].sum() if "words" in rows.columns else 0
        wer = float(rows["errors"].sum()) / float(words) if words else None
        length, differences = rows["length", "word_differences"].sum().row(0)
        mean_length = rows.select(pl.mean("length")).item()
        return cls(
            Tally.of(rows), speakers, mean_length, wer, differences / length if length else None
        )

    def to_dict(self) -> dict[str, Any]:
        tally = attributes(self.tally, "utterances", "pdr", "shares", "patterns")
        return tally | attributes(self, "speakers", "mean_length", "wer", "word_disagreement")


@dataclass(frozen=True)
class Increase:
    """(cohort - rest) / rest. An end of the interval is None where it has no bound."""

    ratio: Ratio
    judged: Verdict
    counted_in: str
    """Speakers, or the recordings or areas that are scarcer."""

    @property
    def estimate(self) -> float | None:
        return as_gap(self.ratio.estimate)

    @property
    def gap(self) -> Estimate:
        return Estimate.of(self.ratio)

    @property
    def interval(self) -> list[float | None] | None:
        return list(map(as_gap, self.ratio.interval)) if self.ratio.interval else None


@dataclass(frozen=True)
class CohortAgreement:
    name: str
    cohort: Figures
    rest: Figures
    unknown: int
    """Utterances that may or may not be in the cohort."""
    pdr_increase: Increase
    word_increase: Increase
    wer_gap: Increase | None
    pairs: tuple[dict[str, Any], ...] = ()
    """Of transcribers, on its utterances."""

    def to_dict(self) -> dict[str, Any]:
        pdr, words, wer = self.pdr_increase, self.word_increase, self.wer_gap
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
            "word_increase": words.estimate,
            "word_increase_interval": words.interval,
            "word_p_value": words.judged.p_value,
            "word_verdict": words.judged.verdict,
            "pairs": list(self.pairs),
            "wer_gap": wer.estimate if wer else None,
            "wer_gap_interval": wer.interval if wer else None,
            "wer_p_value": wer.judged.p_value if wer else None,
            "wer_verdict": wer.judged.verdict if wer else None,
        }

    @property
    def verdicts(self) -> list[str]:
        increases = self.pdr_increase, self.word_increase, self.wer_gap
        return [each.judged.verdict for each in increases if each]


def compare_cohorts(
    utterances: pl.DataFrame, units: Units, cohorts: Sequence[NamedCohort], seed: int
) -> tuple[Figures, list[CohortAgreement]]:
    """Everyone's figures, and each cohort's. One correction covers every cohort and measure."""
    table = utterances.select(
        pl.col("^(disagreement|pattern|length|word_differences|errors|words)$")
    )
    disagreement = Measure.of(units, table["disagreement"], table["disagreement"].is_not_null())
    tests: dict[str, tuple[Measure, Callable[..., Ratio]]] = {"pdr": (disagreement, _pdr_ratio)}
    tests["words"] = Measure.of(units, table["word_differences"], table["length"]), compare_rates
    if "words" in table.columns:
        tests["wer"] = Measure.of(units, table["errors"], table["words"]), compare_rates
    families = [f"{name} {cohort.family}" for cohort in cohorts for name in tests]
    levels = finest_levels(families)
    ratios, kinds = [], []
    for (cohort, (measure, test)), level in zip(
        product(cohorts, tests.values()), levels, strict=True
    ):
        at_level = partial(test, seed=seed, finest_p=level)
        ratios.append(measure.compare(cohort.inside, cohort.rule.columns, at_level))
        kinds.append(measure.counted_in(cohort.inside, cohort.rule.columns)[0])
    increases = map(Increase, ratios, judge(ratios, families), kinds)

    def figures(rows: Mask) -> Figures:
        return Figures.of(table.filter(rows), disagreement.side(rows).speakers)

    compared = []
    for cohort in cohorts:
        inside, outside = map(figures, split(cohort.inside))
        pdr, words = next(increases), next(increases)
        wer = next(increases) if "wer" in tests else None
        unknown = cohort.inside.null_count()
        compared.append(
            CohortAgreement(cohort.rule.name, inside, outside, unknown, pdr, words, wer)
        )
    return figures(disagreement.known), compared


def _pdr_ratio(cohort: Side, rest: Side, seed: int, finest_p: float) -> Ratio:
    def is_rare(*sides: Side) -> bool:
        return bool(min(side.events.sum() for side in sides) < _FEW_UTTERANCES)

    # A side where people (almost) never disagree shows no spread, which would pass for certainty.
    # Treating the little it has as counts brings in an exact test.
    ratio = compare_rates(cohort, rest, seed=seed, finest_p=finest_p, counts=is_rare(cohort, rest))
    agreeing = [replace(side, events=side.exposure - side.events) for side in (cohort, rest)]
    if not is_rare(*agreeing) or ratio.interval is None or ratio.p_value is None:
        return ratio
    # The same holds where they (almost) never agree.
    reverse = compare_rates(*agreeing, seed=seed, finest_p=finest_p)
    p_value = max(ratio.p_value, reverse.p_value or 0)
    low, high = ratio.interval
    interval = (min(low, 1), max(high, 1)) if p_value > ALPHA else (low, high)
    return replace(ratio, interval=interval, p_value=p_value)
