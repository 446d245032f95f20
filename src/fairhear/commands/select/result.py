"""Choosing the utterances to keep, and the result."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.cohorts.rules import Rule
from fairhear.commands.select.quotas import within_quotas
from fairhear.corpus.durations import SECONDS
from fairhear.corpus.save import Conversion
from fairhear.errors import InputError, first_few
from fairhear.models.aligners.alignment import NO_PRONUNCIATION, NO_SPELLING, TOO_LONG
from fairhear.result import Result

# These say nothing against an utterance. Dropping them all would drop every rare word.
_NO_FAULT = (NO_PRONUNCIATION, NO_SPELLING, TOO_LONG)
_SMALL_SHARE = 0.5


@dataclass(frozen=True)
class Share:
    """A cohort's share of the hours."""

    name: str
    before: float
    after: float
    protected: bool


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """`table` has the rows kept, in the corpus's order. The ledger has those of unknown length."""

    command = "select"

    table: pl.DataFrame
    hours: float
    utterances_before: int
    hours_before: float
    shares: tuple[Share, ...]
    unvalued: dict[str, int]
    """By reason, the utterances that had no priority."""
    written: Conversion | None

    def figures(self) -> dict[str, Any]:
        return {
            "utterances": self.table.height,
            "hours": self.hours,
            "share": self.hours / self.hours_before,
            "utterances_before": self.utterances_before,
            "hours_before": self.hours_before,
            "cohorts": [dict(vars(share)) for share in self.shares],
            "unvalued": self.unvalued,
            "out": self.written and str(self.written.out),
            "format": self.written and self.written.format,
        }

    def __repr__(self) -> str:
        return f"Selection(utterances={self.table.height}, hours={self.hours:.3g})"


def values_of(table: pl.DataFrame, values: pl.DataFrame) -> pl.DataFrame:
    """A row of `values` for each of the table's."""
    absent = table["id"].filter(~table["id"].is_in(values["id"].implode()))
    if len(absent):
        raise InputError(
            f"--values has no row for {len(absent):,} of the utterances: "
            f"{first_few(absent, len(absent))}. Value this corpus, or give the same --where."
        )
    known = table.select("id").join(values, on="id", maintain_order="left")
    # Ids that are row numbers match in any two corpora.
    ours, theirs = table["speaker"], known["speaker"]
    differs = (ours != theirs) & (ours != table["id"]) & (theirs != table["id"])
    if SECONDS in table.columns:
        differs |= (table[SECONDS] - known["seconds"]).abs() > 0.3 + 0.1 * table[SECONDS]
    if len(others := table["id"].filter(differs)):
        raise InputError(
            f"--values has another speaker or length for {first_few(others, len(others))}, so it "
            "is of another corpus. Value this one."
        )
    return known


def best_first(values: pl.DataFrame, seed: int) -> NDArray[np.intp]:
    """An utterance that could not be valued gets a random place, or the last if it is at fault."""
    by_id = values["id"].rank("ordinal").to_numpy() - 1
    chance = pl.lit(pl.Series(np.random.default_rng(seed).random(values.height)[by_id]))
    blameless = pl.when(pl.col("left_out").is_in(_NO_FAULT)).then(chance).otherwise(-chance)
    priority = values.select(pl.col("priority").fill_null(blameless)).to_series()
    return np.lexsort((by_id, -priority.to_numpy()))


def choose(
    order: NDArray[np.intp],
    seconds: NDArray[np.float64],
    cohorts: dict[Rule, pl.Series],
    target: NDArray[np.bool_],
    budget: float,
    protect: bool,
) -> tuple[NDArray[np.bool_], tuple[Share, ...]]:
    """`target` marks the cohort that the values were for.

    It may grow at the cost of all others, so they are protected within it and within the rest.
    """
    members = np.array([rows.to_numpy() for rows in cohorts.values()], bool).reshape(-1, len(order))
    before = members @ seconds / seconds.sum()
    small = (before > 0) & (before < _SMALL_SHARE) & protect
    kept, ours, others = np.zeros(len(order), bool), order[target[order]], order[~target[order]]
    left = budget
    if seconds[ours].sum():
        mixed = order[within_quotas(seconds[order], target[None, order], budget)]
        allowed = float(seconds[mixed] @ target[mixed])
        kept[ours] = within_quotas(seconds[ours], members[small][:, ours], allowed)
        # In a cohort of a few rows, the quotas can leave much of its part unused.
        if seconds @ kept < seconds[mixed].sum() * (seconds @ target) / seconds.sum():
            kept[ours] = np.isin(ours, mixed)
        left = seconds[mixed].sum() - seconds @ kept
    kept[others] = within_quotas(seconds[others], members[small][:, others], left)
    if not seconds[kept].sum():
        raise InputError(f"No utterance fits in {budget:.3g} seconds. Keep more.")
    after = members @ (seconds * kept) / seconds[kept].sum()
    rows = zip(cohorts, before.tolist(), after.tolist(), small.tolist(), strict=True)
    return kept, tuple(Share(rule.name, *figures) for rule, *figures in rows)
