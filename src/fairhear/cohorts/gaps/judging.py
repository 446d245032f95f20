"""Each cohort's gap to everyone else, and a verdict that allows for all that was tried."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import polars as pl

from fairhear.cohorts.evidence import Evidence, Measure
from fairhear.cohorts.gaps.candidates import Candidate
from fairhear.cohorts.verdicts import BETTER, WORSE, Verdict, finest_levels, judge, unclear_blanks
from fairhear.runtime.progress import progress
from fairhear.stats.ratio import Ratio, compare_rates


@dataclass(frozen=True)
class Judged:
    ratio: Ratio
    verdict: Verdict
    without_runaways: str | None
    """Set only where a finding comes or goes once runaway outputs' errors are capped."""


def judge_gaps(
    systems: Sequence[Evidence],
    candidates: Sequence[Candidate],
    blanks: pl.DataFrame,
    seed: int,
    risk: float = 1.0,
) -> list[list[Judged]]:
    """For each system, of each candidate. Together they take this share of the 5% `risk`."""
    by_errors, size = systems[0].basis == "wer", len(candidates)
    families = [f"{number} {each.family}" for number in range(len(systems)) for each in candidates]
    levels = finest_levels(families, risk)[:size]
    ratios = [_ratios(evidence, candidates, levels, seed) for evidence in systems]

    def verdicts_on(ratios: list[list[Ratio]]) -> list[Verdict]:
        flat = [ratio for each in ratios for ratio in each]
        return judge(flat, families, higher_is_worse=by_errors, risk=risk)

    verdicts = verdicts_on(ratios)

    def turned(reread: Callable[[Measure], Measure | None]) -> dict[int, str]:
        """The findings that would be otherwise with other errors, by their place in `verdicts`."""
        others = [
            _ratios(each.with_errors(errors), candidates, levels, seed)
            if each.errors and (errors := reread(each.errors))
            else own
            for each, own in zip(systems, ratios, strict=True)
        ]
        return {
            place: other.verdict
            for place, (own, other) in enumerate(zip(verdicts, verdicts_on(others), strict=True))
            if own.verdict != other.verdict and {own.verdict, other.verdict} & {WORSE, BETTER}
        }

    blank = systems[0].table["id"].is_in(blanks["id"].implode()).to_numpy()
    filled = turned(lambda errors: errors.only(~blank) if (blank & errors.known).any() else None)
    for place, other in filled.items():
        raise unclear_blanks(
            blanks, candidates[place % size].rule.name, verdicts[place].verdict, other
        )
    capped = turned(lambda errors: errors.with_runaways_capped() if errors.runaways.any() else None)
    return [
        [
            Judged(ratio, verdicts[place], capped.get(place))
            for place, ratio in enumerate(own, number * size)
        ]
        for number, own in enumerate(ratios)
    ]


def _ratios(
    evidence: Evidence, candidates: Sequence[Candidate], levels: Sequence[float], seed: int
) -> list[Ratio]:
    ratios = []
    with progress("Testing cohorts", len(candidates)) as advance:
        for each, finest in zip(candidates, levels, strict=True):
            counts = evidence.basis == "wer"
            test = partial(compare_rates, seed=seed, finest_p=finest, counts=counts)
            own_test = each.test(evidence, finest) if each.test else None
            ratios.append(evidence.outcome.compare(each.member, each.rule.columns, test, own_test))
            advance(1)
    return ratios
