"""What an audit knows about each row: its errors, its confidence, or why it was left out."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.cohorts.rules import speaker_numbers
from fairhear.corpus.ledger import Ledger
from fairhear.stats.ratio import Side

if TYPE_CHECKING:
    from fairhear.scoring.score import Score

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Measure:
    """Events over exposure in each row where it is `known`: errors over words, say."""

    speaker: NDArray[np.intp]
    speakers: int
    events: Floats
    exposure: Floats
    known: Mask

    def side(self, rows: Mask | None = None) -> Side:
        at = np.flatnonzero(self.known if rows is None else rows & self.known)
        return Side.of(self.speaker[at], self.events[at], self.exposure[at], self.speakers)

    def sides(self, member: pl.Series) -> tuple[Side, Side]:
        inside, outside = split(member)
        return self.side(inside), self.side(outside)

    def weighted(self, weights: Floats) -> Measure:
        return replace(self, events=self.events * weights, exposure=self.exposure * weights)

    @cached_property
    def speaker_rates(self) -> Floats:
        """NaN for a speaker with nothing measured."""
        everyone = self.side()
        return everyone.events / np.where(everyone.exposure > 0, everyone.exposure, np.nan)


@dataclass(frozen=True, eq=False)
class Evidence:
    """`table` has every row, left out or not; `scored` has their counts, null where unscored."""

    table: pl.DataFrame
    scored: pl.DataFrame | None
    reasons: pl.Series
    errors: Measure | None
    confidence: Measure | None

    @property
    def outcome(self) -> Measure:
        """What verdicts rest on: errors where there are references, and otherwise confidence."""
        measure = self.errors or self.confidence
        assert measure
        return measure

    @property
    def basis(self) -> str:
        return "wer" if self.errors else "confidence"


def split(member: pl.Series) -> tuple[Mask, Mask]:
    """The rows in the cohort and the rows in the rest. A null is in neither."""
    sides = member.cast(pl.Float32).to_numpy()
    return sides == 1, sides == 0


def gather_evidence(
    table: pl.DataFrame, confidence: pl.Series | None, score: Score | None, ledger: Ledger
) -> Evidence:
    """`confidence` is null for the rows that play no part."""
    speaker = speaker_numbers(table)

    def measure(events: pl.Series, exposure: pl.Series) -> Measure:
        first, second = (s.fill_null(0).cast(pl.Float64).to_numpy() for s in (events, exposure))
        known = events.is_not_null().to_numpy()
        return Measure(speaker, int(speaker.max()) + 1, first, second, known)

    def by_row(rows: pl.DataFrame) -> pl.DataFrame:
        return table.select("id").join(rows, on="id", how="left", maintain_order="left")

    scored = by_row(score.table) if score else None
    return Evidence(
        table,
        scored,
        by_row(ledger.rows.unique("id", keep="first"))["reason"],
        errors=None if scored is None else measure(scored["errors"], scored["words"]),
        confidence=None if confidence is None else measure(confidence, confidence.is_not_null()),
    )
