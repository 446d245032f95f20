"""What sets a cohort apart: its voices, its metadata, its errors and its failures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairhear.arrays import Mask
from fairhear.audio.acoustics import TRAITS
from fairhear.cohorts.evidence import Evidence, split
from fairhear.commands.audit.failures import failures_of
from fairhear.scoring.alignment import align
from fairhear.stats.ratio import FEWEST_SPEAKERS, Side

_NOTABLE_SHARE = 0.15
_MOST_LISTED = 8
_MOST_ROWS_ALIGNED = 20_000


@dataclass(frozen=True)
class Contrast:
    """One figure for the cohort and for the rest. `effect` is in speakers' standard deviations."""

    name: str
    cohort: float
    rest: float
    unit: str = ""
    effect: float | None = None


@dataclass(frozen=True)
class Description:
    """These describe the sample. They are not tests, and they do not show a cause."""

    traits: tuple[Contrast, ...]
    over_represented: tuple[Contrast, ...]
    """Shares of speakers."""
    error_kinds: tuple[Contrast, ...]
    """Per reference word."""
    failures: tuple[Contrast, ...]
    """Shares of utterances."""
    typical_errors: tuple[dict[str, Any], ...]


class Describer:
    def __init__(self, evidence: Evidence, acoustics: pl.DataFrame | None, language: str) -> None:
        self._evidence, self._acoustics = evidence, acoustics
        self._failures = failures_of(evidence, language)

    def describe(self, member: pl.Series, labels: Mapping[str, pl.Series]) -> Description:
        """`labels` holds the members of the label cohorts that this one may be made of."""
        sides = [rows & self._evidence.outcome.known for rows in split(member)]
        failures = (
            Contrast(name, float(flags[sides[0]].mean()), float(flags[sides[1]].mean()))
            for name, flags in self._failures.items()
        )
        return Description(
            self._traits(sides),
            self._over_represented(sides, labels),
            self._error_kinds(sides),
            tuple(failures),
            self._typical_errors(sides[0]),
        )

    def _traits(self, sides: list[Mask]) -> tuple[Contrast, ...]:
        if self._acoustics is None:
            return ()
        rows = self._acoustics.with_columns(self._evidence.table["speaker"])
        cohort, rest = (
            rows.filter(side).group_by("speaker").median().sort("speaker") for side in sides
        )
        traits = []
        for name, unit in TRAITS.items():
            ours, theirs = (side[name].drop_nulls().to_numpy() for side in (cohort, rest))
            if min(len(ours), len(theirs)) >= FEWEST_SPEAKERS:
                spread = np.sqrt((ours.var(ddof=1) + theirs.var(ddof=1)) / 2)
                effect = float((ours.mean() - theirs.mean()) / spread) if spread else 0.0
                traits.append(
                    Contrast(name, float(ours.mean()), float(theirs.mean()), unit, effect)
                )
        return tuple(sorted(traits, key=lambda trait: -abs(trait.effect or 0)))

    def _over_represented(
        self, sides: list[Mask], labels: Mapping[str, pl.Series]
    ) -> tuple[Contrast, ...]:
        outcome = self._evidence.outcome
        totals = [outcome.side(rows).speakers for rows in sides]
        found = []
        for name, member in labels.items():
            ours, theirs = (outcome.side(rows & split(member)[0]).speakers for rows in sides)
            shares = ours / totals[0], theirs / totals[1]
            if ours >= FEWEST_SPEAKERS and shares[0] >= shares[1] + _NOTABLE_SHARE:
                found.append(Contrast(name, *shares))
        return tuple(sorted(found, key=lambda each: each.rest - each.cohort)[:_MOST_LISTED])

    def _error_kinds(self, sides: list[Mask]) -> tuple[Contrast, ...]:
        if (scored := self._evidence.scored) is None:
            return ()
        kinds = ("substitutions", "deletions", "insertions")
        cohort, rest = (
            scored.select("words", *kinds).filter(rows).sum().row(0, named=True) for rows in sides
        )
        return tuple(
            Contrast(k, cohort[k] / cohort["words"], rest[k] / rest["words"]) for k in kinds
        )

    def _typical_errors(self, rows: Mask) -> tuple[dict[str, Any], ...]:
        """Only errors that several speakers share, so that no one's name or address shows."""
        if (scored := self._evidence.scored) is None:
            return ()
        wrong = scored.with_columns(speaker=self._evidence.outcome.speaker).filter(rows)
        wrong = wrong.filter(pl.col("errors") > 0).sort("id")
        wrong = wrong.gather_every(1 + wrong.height // _MOST_ROWS_ALIGNED)
        if wrong.is_empty():
            return ()
        steps = wrong.select("speaker", align(wrong)).explode("alignment").unnest("alignment")
        keys = ["edit", "reference", "hypothesis"]
        errors = steps.filter(pl.col("edit") != "correct").group_by(keys)
        counted = errors.agg(speakers=pl.col("speaker").n_unique())
        shared = counted.filter(pl.col("speakers") >= FEWEST_SPEAKERS)
        commonest = shared.sort(-pl.col("speakers").cast(int), *keys).head(_MOST_LISTED)
        return tuple(commonest.to_dicts())


def rank_correlation(evidence: Evidence, side: Side) -> float | None:
    """Spearman's, between speakers' confidence and WER. Near -1, confidence tracks WER."""
    if not (evidence.errors and evidence.confidence):
        return None
    rates = {"wer": evidence.errors.speaker_rates, "sure": evidence.confidence.speaker_rates}
    pairs = pl.DataFrame(rates).filter(side.present).drop_nans()
    if pairs.height < 5:
        return None
    correlation = pairs.select(pl.corr("wer", "sure", method="spearman")).item()
    return correlation if correlation is not None and np.isfinite(correlation) else None
