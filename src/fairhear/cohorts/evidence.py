"""What an audit knows about each row: its errors, its confidence, or why it was left out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from fairhear.arrays import Floats, Mask
from fairhear.cohorts.units import Unit, Units
from fairhear.ledger import Ledger
from fairhear.stats.ratio import Ratio, Side, point_ratio
from fairhear.table import in_order_of

if TYPE_CHECKING:
    from fairhear.scoring.result import Score

Test = Callable[[Side, Side], Ratio]
Span = tuple[float, float]

_RUNAWAY_ERRORS = 20


@dataclass(frozen=True, eq=False)
class Measure:
    """Events over exposure in each row where it is `known`: errors over words, say."""

    units: Units
    events: Floats
    exposure: Floats
    known: Mask

    @classmethod
    def of(cls, units: Units, events: pl.Series, exposure: pl.Series) -> Measure:
        first, second = (s.fill_null(0).cast(pl.Float64).to_numpy() for s in (events, exposure))
        return cls(units, first, second, events.is_not_null().to_numpy())

    @classmethod
    def mean(cls, systems: Sequence[Measure]) -> Measure:
        """Of several systems on the same rows. It is no more evidence than one of them."""
        events = np.mean([each.events for each in systems], axis=0)
        exposure = np.mean([each.exposure for each in systems], axis=0)
        return cls(systems[0].units, events, exposure, systems[0].known)

    @property
    def speaker(self) -> NDArray[np.intp]:
        return self.units.speakers.numbers

    @property
    def speakers(self) -> int:
        return self.units.speakers.count

    def side(self, rows: Mask | None = None) -> Side:
        """Rows without a speaker are in its totals, but add nobody to its speakers."""
        side = self._totals(self.known if rows is None else rows, self.units.speakers)
        if self.units.has_speaker.all():
            return side
        return replace(side, present=np.r_[side.present[:-1], False])

    def without_copies(self, rows: Mask, unit: Unit) -> Side:
        """Scaled to as many events as there would be with each utterance once."""
        side, share = self._totals(rows, unit), self.units.originals_share(rows & self.known)
        return Side(side.events * share, side.exposure * share, side.present)

    def by_original(self, rows: Mask) -> Floats:
        """The events of each utterance among these rows: the mean, where it has copies."""
        rows = rows & self.known
        if self.units.originals is None:
            return self.events[rows]
        _, original, copies = np.unique(
            self.units.originals.numbers[rows], return_inverse=True, return_counts=True
        )
        return np.asarray(np.bincount(original, self.events[rows]) / copies)

    def compare(
        self, member: pl.Series, own: Collection[str], test: Test, by_speaker: Ratio | None = None
    ) -> Ratio:
        """A cohort against everyone else, by a test that must hold for each unit it counts in.

        Rows without a speaker are in the estimate, and are no evidence for it. `by_speaker` takes
        the place of the test over speakers.
        """
        sides = self._evidence(member)
        ratios = (
            by_speaker
            if by_speaker and unit is self.units.speakers
            else test(*(self.without_copies(rows, unit) for rows in sides))
            for unit in self.units.between(*sides, own)
        )
        return Ratio.widest(point_ratio(*self.sides(member)), ratios)

    def interval(
        self, rows: Mask, own: Collection[str], method: Callable[[Side], Span | None]
    ) -> Span | None:
        """Of these rows' rate. It holds over speakers, and over recordings that they share."""
        rate, rows = self.side(rows).rate or 0, rows & self.units.has_speaker
        if not rows.any():
            return None
        found = [method(self.without_copies(rows, unit)) for unit in self.units.within(rows, own)]
        spans = [each for each in found if each]
        if len(spans) < len(found):
            return None
        return min(rate, *(low for low, _ in spans)), max(rate, *(high for _, high in spans))

    def counted_in(self, member: pl.Series, own: Collection[str]) -> tuple[str, int, int]:
        """The kind of unit that is scarcest, and how many the cohort and everyone else have."""
        sides = self._evidence(member)
        counts = {
            unit: [self._totals(rows, unit).speakers for rows in sides]
            for unit in self.units.between(*sides, own)
        }
        scarcest = min(counts, key=lambda unit: min(counts[unit]))
        return scarcest.kind, counts[scarcest][0], counts[scarcest][1]

    def only(self, rows: Mask) -> Measure:
        return replace(self, known=self.known & rows)

    @property
    def runaways(self) -> Mask:
        """Rows with far more errors than words, as when a recogniser loops."""
        excess = self.events - self.exposure
        return self.known & (excess >= np.maximum(self.exposure, _RUNAWAY_ERRORS))

    def with_runaways_capped(self) -> Measure:
        return replace(self, events=np.where(self.runaways, self.exposure, self.events))

    def _evidence(self, member: pl.Series) -> tuple[Mask, Mask]:
        inside, outside = split(member)
        usable = self.known & self.units.has_speaker
        return inside & usable, outside & usable

    def _totals(self, rows: Mask, unit: Unit) -> Side:
        return self._sum(np.packbits(rows & self.known).tobytes(), unit)

    @cached_property
    def _sum(self) -> Callable[[bytes, Unit], Side]:
        """Remembers the last few, since each figure of a cohort asks for the same two."""
        events, exposure = self.events, self.exposure

        @lru_cache(maxsize=8)
        def add_up(packed: bytes, unit: Unit) -> Side:
            at = np.flatnonzero(np.unpackbits(np.frombuffer(packed, np.uint8)).view(bool))
            return Side.of(unit.numbers[at], events[at], exposure[at], unit.count)

        return add_up

    def sides(self, member: pl.Series) -> tuple[Side, Side]:
        inside, outside = split(member)
        return self.side(inside), self.side(outside)

    def weighted(self, weights: Floats) -> Measure:
        return replace(self, events=self.events * weights, exposure=self.exposure * weights)

    @cached_property
    def speaker_rates(self) -> Floats:
        """NaN for a speaker with nothing measured."""
        everyone = self.side()
        return everyone.events / np.where(
            everyone.present & (everyone.exposure > 0), everyone.exposure, np.nan
        )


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

    def with_errors(self, errors: Measure) -> Evidence:
        return replace(self, errors=errors)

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
    measure = partial(Measure.of, Units.of(table))
    scored = in_order_of(table, score.table) if score else None
    return Evidence(
        table,
        scored,
        reasons_by_row(table, ledger),
        errors=None if scored is None else measure(scored["errors"], scored["words"]),
        confidence=None if confidence is None else measure(confidence, confidence.is_not_null()),
    )


def reasons_by_row(table: pl.DataFrame, ledger: Ledger) -> pl.Series:
    return in_order_of(table, ledger.rows.unique("id", keep="first"))["reason"]


def as_count(total: float) -> float:
    """An integer, unless it is a mean over systems."""
    return round(total) if abs(total - round(total)) < 1e-6 else float(total)
