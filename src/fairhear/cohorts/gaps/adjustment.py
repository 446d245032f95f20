"""The conditions that a cohort speaks under, beside the rest's, and its gap adjusted for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Indices
from fairhear.cohorts.evidence import Evidence, split
from fairhear.cohorts.rules import column_of
from fairhear.cohorts.searches.labels import groups_of, is_measure
from fairhear.errors import InputError
from fairhear.stats.adjust import fit_conditions
from fairhear.stats.ratio import Ratio, compare_rates
from fairhear.table import has_values

NOISE = "signal to noise"
_BINS = 10
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Level:
    """The shares of the cohort's and of the rest's utterances at one level of a condition."""

    level: str
    cohort: float
    rest: float


class Conditions:
    """Rows sorted into cells, one for each combination of the conditions' levels."""

    def __init__(
        self, evidence: Evidence, acoustics: pl.DataFrame | None, named: Sequence[str]
    ) -> None:
        self._evidence = evidence
        levels = {}
        if evidence.scored is not None:
            levels["length"] = _binned(evidence.scored["words"], " words", apart=0)
        elif has_values(evidence.table, "duration"):
            levels["length"] = _binned(evidence.table["duration"], " s")
        if acoustics is not None:
            levels[NOISE] = _binned(acoustics[NOISE].round(), " dB")
        levels |= {name: _levels_of(evidence.table, name) for name in named}
        self.names = list(levels)
        self._level_names = [names for names, _ in levels.values()]
        self._cell = np.zeros(evidence.table.height, np.intp)
        first = np.zeros(1, np.intp)
        for names, codes in levels.values():
            combined = self._cell * len(names) + codes
            _, first, self._cell = np.unique(combined, return_index=True, return_inverse=True)
        self._levels = np.array([codes[first] for _, codes in levels.values()]).T

    def adjusted(self, member: pl.Series, own_columns: Sequence[str], seed: int) -> Ratio | None:
        """None if nothing is left to adjust for, or if the conditions all but name the cohort."""
        kept = [index for index, name in enumerate(self.names) if name not in own_columns]
        if not kept:
            return None
        outcome = self._evidence.outcome
        # A silent reference has no words to scale by. It counts as one, at a length of its own.
        outcome = replace(outcome, exposure=np.maximum(outcome.exposure, outcome.known))
        events, exposure = (self._by_cell(member, x) for x in (outcome.events, outcome.exposure))
        if (fit := fit_conditions(self._levels[:, kept], events, exposure)) is None:
            return None
        expected = replace(outcome, exposure=outcome.exposure * fit.difficulty[self._cell])
        counts = self._evidence.basis == "wer"
        test = partial(compare_rates, seed=seed, counts=counts)
        ratio = expected.compare(member, own_columns, test)
        if not ratio.estimate or not ratio.interval:
            return None
        with np.errstate(over="ignore"):
            low, high = ratio.estimate * (np.array(ratio.interval) / ratio.estimate) ** fit.widening
        return Ratio(ratio.estimate, (float(low), float(high)))

    def side_by_side(self, member: pl.Series) -> dict[str, tuple[Level, ...]]:
        rows = self._by_cell(member, self._evidence.outcome.known.astype(np.float64))
        rows /= np.maximum(rows.sum(axis=1, keepdims=True), 1)
        distributions = {}
        for name, names, level in zip(self.names, self._level_names, self._levels.T, strict=False):
            rest, cohort = (np.bincount(level, side, len(names)).tolist() for side in rows)
            levels = map(Level, names, cohort, rest)
            distributions[name] = tuple(each for each in levels if each.cohort or each.rest)
        return distributions

    def _by_cell(self, member: pl.Series, values: Floats) -> Floats:
        """The rest's totals, then the cohort's."""
        cells = max(1, len(self._levels))
        return np.array(
            [np.bincount(self._cell, values * side, cells) for side in split(member)[::-1]]
        )


def _levels_of(table: pl.DataFrame, column: str) -> tuple[list[str], Indices]:
    if is_measure(values := column_of(table, column)):
        return _binned(values, "")
    groups = groups_of(table, column)
    if len(groups) > _MOST_LEVELS:
        raise InputError(
            f"--adjust {column}: it has {len(groups):,} groups, and the limit is {_MOST_LEVELS}."
        )
    codes = np.full(table.height, len(groups), np.intp)
    for code, member in enumerate(groups.values()):
        codes[split(member)[0]] = code
    return [*(group.name.removeprefix(f"{column}=") for group in groups), "unknown"], codes


def _binned(values: pl.Series, unit: str, apart: float | None = None) -> tuple[list[str], Indices]:
    numbers = values.cast(pl.Float64).to_numpy()
    known = np.isfinite(numbers)
    sample = numbers[known] if known.any() else np.zeros(1)
    cuts = np.unique(np.quantile(sample, np.arange(1, _BINS) / _BINS, method="inverted_cdf"))
    if apart is not None:
        cuts = np.union1d(cuts, [apart])
    names = [
        f"up to {cuts[0]:.4g}{unit}",
        *(f"over {low:.4g} to {high:.4g}" for low, high in pairwise(cuts)),
        f"over {cuts[-1]:.4g}",
        "unknown",
    ]
    return names, np.where(known, np.searchsorted(cuts, numbers), len(names) - 1)
