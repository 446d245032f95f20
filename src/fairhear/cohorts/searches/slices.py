"""Cuts and intersections of metadata: searched on half of the speakers, confirmed on the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairhear.arrays import Floats32, Mask
from fairhear.cohorts.evidence import Evidence, split
from fairhear.cohorts.rules import LabelRule, column_of
from fairhear.cohorts.searches.labels import cut_points, groups_of, is_measure, range_rule

FEWEST_TO_SEARCH = 30
_FEWEST_IN_SLICE = 5
_CUTS = 20
_MOST_GROUPS = 30
_MOST_CELLS = 50_000
_BEAM = 30
_MOST_SLICES = 3
# In standard errors: what another condition must add, and what a second slice must show.
_GAIN, _PROMISING = 0.5, 2.5


@dataclass(frozen=True)
class _Slice:
    atoms: tuple[int, ...]
    score: float


def search_slices(
    evidence: Evidence, columns: Sequence[str], seed: int
) -> tuple[list[LabelRule], Mask]:
    """The most promising rules, and the rows of the speakers and recordings that it never saw."""
    outcome = evidence.outcome
    random = np.random.default_rng([seed, 2])
    speakers = np.flatnonzero(outcome.side().present)
    places = outcome.units.held_out_whole(evidence.table, columns)
    block = outcome.units.blocks(places)
    blocks = random.permutation(np.unique(block[speakers]))
    searched = np.isin(block[outcome.speaker], blocks[: len(blocks) // 2])
    searched &= outcome.units.has_speaker
    unseen = ~searched & outcome.units.has_speaker
    for place in places:
        unseen &= ~np.isin(place.unit.numbers, place.unit.numbers[searched])
    measures = [name for name in columns if is_measure(column_of(evidence.table, name))]
    is_enough = len(speakers) >= FEWEST_TO_SEARCH and outcome.exposure[searched].any()
    if not is_enough or (len(columns) < 2 and not measures):
        return [], unseen

    cells, weight, excess = _cells(evidence, columns, searched & outcome.known, random)
    labelled = [each for name in columns for each in _atoms(cells, name, name in measures)]
    if not labelled:
        return [], unseen
    atoms = [atom for atom, _ in labelled]
    holds = np.array([split(member)[0] for _, member in labelled], np.float32)
    owner = np.array([atom.conditions[0].column for atom in atoms])

    def extend(parents: Sequence[_Slice]) -> list[_Slice]:
        """Every parent with one more condition, where that does better than both do alone."""
        rows = np.array([holds[list(parent.atoms)].prod(axis=0) for parent in parents])
        scores = _scores(rows, holds, weight, excess)
        found = {}
        for parent, row in zip(parents, scores, strict=True):
            is_new = ~np.isin(owner, owner[list(parent.atoms)])
            for atom in np.flatnonzero(is_new & (row > np.maximum(parent.score, alone) + _GAIN)):
                key = tuple(sorted((*parent.atoms, int(atom))))
                found[key] = _Slice(key, row[atom])
        return sorted(found.values(), key=lambda found: -found.score)[:_BEAM]

    alone = _scores(np.ones((1, cells.height), np.float32), holds, weight, excess)[0]
    singles = [_Slice((atom,), score) for atom, score in enumerate(alone)]
    pairs = extend(singles)
    # A whole group of one column is a label cohort already.
    cuts = [single for single in singles if owner[single.atoms[0]] in measures]
    candidates = [*cuts, *pairs, *(extend(pairs) if pairs else [])]
    chosen = _distinct(candidates, holds)
    return [_joined([atoms[atom] for atom in found.atoms]) for found in chosen], unseen


def _cells(
    evidence: Evidence, columns: Sequence[str], rows: Mask, random: np.random.Generator
) -> tuple[pl.DataFrame, Floats32, Floats32]:
    """A row per speaker and combination of values, its weight, and its weighted excess rate."""
    outcome = evidence.outcome
    keys = evidence.table.select("speaker", *(c for c in columns if c != "speaker")).filter(rows)
    cell = keys.select(pl.struct(pl.all()).rank("dense") - 1).to_series().to_numpy()
    events, exposure = (
        np.bincount(cell, total[rows]) for total in (outcome.events, outcome.exposure)
    )
    kept = random.permutation(np.flatnonzero(exposure))[:_MOST_CELLS]
    cells = keys[np.unique(cell, return_index=True)[1][kept]]
    rate = events[kept] / exposure[kept] * (1 if evidence.basis == "wer" else -1)
    weight = exposure[kept] / (exposure[kept] + np.median(exposure[kept]))
    excess = weight * (rate - np.average(rate, weights=weight))
    excess /= np.sqrt(np.square(excess).sum() / weight.sum()) + 1e-12
    return cells, weight.astype(np.float32), excess.astype(np.float32)


def _atoms(cells: pl.DataFrame, column: str, measure: bool) -> list[tuple[LabelRule, pl.Series]]:
    if measure:
        cuts = cut_points(cells, column, _CUTS)
        rules = [range_rule(column, *ends) for cut in cuts for ends in ((None, cut), (cut, None))]
        return [(rule, rule.label(cells)) for rule in rules]
    largest_first = sorted(groups_of(cells, column).items(), key=lambda group: -group[1].sum())
    return largest_first[:_MOST_GROUPS]


def _scores(parents: Floats32, atoms: Floats32, weight: Floats32, excess: Floats32) -> Floats32:
    """How many standard errors each parent and atom together lie above everyone else."""
    size, mass, total = ((parents * values) @ atoms.T for values in (1, weight, excess))
    scores = total / np.sqrt(np.maximum(mass * (1 - mass / weight.sum()), 1e-6))
    # Half of the speakers are searched, and the other half must hold enough to confirm it.
    fits = (size >= _FEWEST_IN_SLICE) & (size <= 0.6 * len(weight))
    return np.where(fits, scores, -np.inf)


def _distinct(candidates: list[_Slice], holds: Floats32) -> list[_Slice]:
    """The best few that are not mostly the same speakers."""
    chosen: list[tuple[_Slice, Mask]] = []
    for found in sorted(candidates, key=lambda found: _GAIN * len(found.atoms) - found.score):
        if len(chosen) == _MOST_SLICES or found.score <= (_PROMISING if chosen else -np.inf):
            break
        rows = holds[list(found.atoms)].prod(axis=0) > 0
        if all(2 * (rows & other).sum() < min(rows.sum(), other.sum()) for _, other in chosen):
            chosen.append((found, rows))
    return [found for found, _ in chosen]


def _joined(parts: Sequence[LabelRule]) -> LabelRule:
    conditions = tuple(condition for part in parts for condition in part.conditions)
    return LabelRule(" & ".join(part.name for part in parts), conditions)
