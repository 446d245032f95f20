"""The figures of some rows: how many there are, and their WER with its interval."""

from dataclasses import dataclass

import numpy as np

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Span
from fairhear.commands.explore.index import Index
from fairhear.stats.proportion import rate_interval
from fairhear.stats.ratio import FEWEST_SPEAKERS, Side


@dataclass(frozen=True)
class Standing:
    utterances: int
    speakers: int
    wer: float | None = None
    interval: Span | None = None
    is_over_clips: bool = False
    """One or two speakers say nothing of others, so the interval is of their own WER."""
    confidence: float | None = None

    @classmethod
    def of(cls, index: Index, system: str | None, rows: Mask) -> "Standing":
        units, count = index.units, int(np.count_nonzero(rows))
        speakers = np.count_nonzero(np.bincount(units.speakers.numbers[rows & units.has_speaker]))
        if not (system and index.is_scored):
            sure = index.results.rows.get_column("confidence", default=None)
            mean = None if sure is None else sure.filter(rows).mean()
            return cls(count, int(speakers), confidence=mean if isinstance(mean, float) else None)
        errors = index.errors(system)
        wer, scored = errors.side(rows).rate, rows & errors.known
        if 0 < speakers < FEWEST_SPEAKERS and units.has_speaker[rows].all():
            clips = Side(errors.events[scored], errors.exposure[scored], scored[scored])
            return cls(count, int(speakers), wer, rate_interval(clips), is_over_clips=True)
        return cls(count, int(speakers), wer, errors.interval(scored, (), rate_interval))
