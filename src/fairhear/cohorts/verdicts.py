"""Verdicts that allow for everything that was tried."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from fairhear.errors import InputError, counted
from fairhear.stats.ratio import ALPHA, Ratio
from fairhear.stats.summary import holm

WORSE, BETTER, NO_EVIDENCE, TOO_FEW = "worse", "better", "no evidence", "too few speakers"


@dataclass(frozen=True)
class Verdict:
    """`p_value` is corrected for the other comparisons."""

    verdict: str
    p_value: float | None


def finest_levels(families: Sequence[str], risk: float = 1.0) -> list[float]:
    """For each comparison, the smallest p-value that its verdict can turn on."""
    sizes = Counter(families)
    return [risk * ALPHA / (len(sizes) * sizes[family]) for family in families]


def judge(
    ratios: Sequence[Ratio],
    families: Sequence[str],
    *,
    higher_is_worse: bool = True,
    risk: float = 1.0,
) -> list[Verdict]:
    """Each family (a column, say) gets an equal part of the 5% risk, shared by its cohorts.

    `risk` is the share of the 5% that these comparisons have, where others have the rest.
    """
    members: dict[str, list[int]] = defaultdict(list)
    p_values = {i: ratio.p_value for i, ratio in enumerate(ratios) if ratio.p_value is not None}
    for index in p_values:
        members[families[index]].append(index)
    tests: list[tuple[list[int], float]] = []
    for family in members.values():
        # The two groups of a two-valued column are one comparison, seen from both sides.
        if len(family) == 2 and math.isclose(*(p_values[index] for index in family)):
            tests.append((family, 1.0))
        else:
            tests += [([index], 1 / len(family)) for index in family]
    corrected = holm([p_values[same[0]] / risk for same, _ in tests], [part for _, part in tests])

    verdicts = [Verdict(TOO_FEW, None)] * len(ratios)
    for (same, _), p_value in zip(tests, corrected, strict=True):
        for index in same:
            verdicts[index] = Verdict(_verdict(ratios[index], p_value, higher_is_worse), p_value)
    return verdicts


def _verdict(ratio: Ratio, p_value: float, higher_is_worse: bool) -> str:
    low, high = ratio.interval or (1, 1)
    if p_value > ALPHA or low <= 1 <= high:
        return NO_EVIDENCE
    return WORSE if (low > 1) == higher_is_worse else BETTER


def unclear_blanks(
    blanks: pl.DataFrame, whose: str, as_silence: str, as_missing: str
) -> InputError:
    """For a verdict that turns on what the cells in `Corpus.blanks` mean."""
    kinds = {"text": "blank reference", "hypothesis": "blank output"}
    counts = {noun: int(blanks[column].sum()) for column, noun in kinds.items()}
    cells = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return InputError(
        f"The verdict on {whose} turns on {cells}: it is '{as_silence}' if a blank means silence, "
        f"and '{as_missing}' if the transcript is missing. Say which, with --blank silence or "
        "--blank missing."
    )
