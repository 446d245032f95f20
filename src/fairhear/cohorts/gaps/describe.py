"""What sets a cohort apart: its voices, its metadata, its errors and its failures."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from fairhear.arrays import Mask
from fairhear.audio.acoustics import TRAITS
from fairhear.cohorts.evidence import Evidence, split
from fairhear.cohorts.gaps.failures import failures_of
from fairhear.cohorts.gaps.typical import Errors, typical_errors, typical_words
from fairhear.stats.ratio import FEWEST_SPEAKERS, Side

_NOTABLE_SHARE = 0.15
_MOST_LISTED = 8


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
    """By their excess over everyone else's."""
    typical_words: tuple[dict[str, Any], ...]


class Describer:
    def __init__(self, evidence: Evidence, acoustics: pl.DataFrame | None, language: str) -> None:
        self._evidence, self._acoustics = evidence, acoustics
        self._failures = failures_of(evidence, language)

    @property
    def failed(self) -> dict[str, int]:
        """The number of outputs with each kind of failure."""
        return {name: int(flags.sum()) for name, flags in self._failures.items()}

    @property
    def failure_of_rows(self) -> pl.Expr:
        kinds = (
            pl.when(pl.Series(rows)).then(pl.lit(name)) for name, rows in self._failures.items()
        )
        return pl.coalesce(*kinds, pl.lit(None, pl.String))

    def failures(self, member: pl.Series) -> tuple[Contrast, ...]:
        inside, outside = self._sides(member)

        def share(flags: Mask, rows: Mask) -> float:
            return int(np.count_nonzero(flags & rows)) / max(int(np.count_nonzero(rows)), 1)

        return tuple(
            Contrast(name, share(flags, inside), share(flags, outside))
            for name, flags in self._failures.items()
        )

    def describe(self, member: pl.Series, labels: Mapping[str, pl.Series]) -> Description:
        """`labels` holds the members of the label cohorts that this one may be made of."""
        sides = self._sides(member)
        return Description(
            self._traits(sides),
            self._over_represented(sides, labels),
            self._error_kinds(sides),
            self.failures(member),
            *self._typical(sides),
        )

    def _sides(self, member: pl.Series) -> list[Mask]:
        return [rows & self._evidence.outcome.known for rows in split(member)]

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

    def _typical(self, sides: list[Mask]) -> list[tuple[dict[str, Any], ...]]:
        if (scored := self._evidence.scored) is None:
            return [(), ()]
        scored = scored.with_columns(speaker=self._evidence.outcome.speaker)
        cohort, rest = (Errors.of(scored.filter(rows)) for rows in sides)
        return [typical_errors(cohort, rest), typical_words(cohort, rest)]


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
