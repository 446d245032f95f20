"""Cohorts found by the sound of the voice, and measured on speakers that had no part in it."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Indices, Mask
from fairhear.cohorts.embeddings import COLUMN, Embedder, speaker_vectors
from fairhear.cohorts.evidence import Evidence
from fairhear.cohorts.rules import VoiceRule, membership
from fairhear.cohorts.searches.voice_methods import (
    METHODS,
    MOST_MAPPED,
    Matrix,
    VoiceMethod,
    principal_places,
    speaker_metric,
)
from fairhear.runtime.workers import in_threads
from fairhear.stats.permutation import moments, studentised
from fairhear.stats.ratio import ALPHA, FEWEST_SPEAKERS, Ratio, Side, point_ratio, speakers_needed

FEWEST_VOICES, FEWEST_RECORDINGS = 30, 8
_FOLDS = 10
# Speakers times splits: the more speakers, the steadier one split is.
_SPEAKERS_OVER_SPLITS = 1500
_SHUFFLES = 999
_FEWEST_SHUFFLES = 199
_CELLS_AT_ONCE = 10_000_000
_WORST_WER = 1.5
_MOST_DEPARTURES = 10_000


@dataclass(frozen=True, eq=False)
class VoiceSearch:
    """`vectors` and `outcomes` have a row for each speaker in `included`."""

    evidence: Evidence
    embedder: Embedder
    included: Indices
    vectors: Matrix
    outcomes: Matrix
    share: float
    seed: int
    embeddings: pl.Series
    """Of each row."""
    _held_out: dict[str, pl.Series] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def prepare(
        cls, evidence: Evidence, embeddings: pl.Series, embedder: Embedder, share: float, seed: int
    ) -> "VoiceSearch":
        vectors, has_voice = speaker_vectors(embeddings, evidence.outcome.speaker)
        columns = []
        if evidence.confidence and np.nanstd(evidence.confidence.speaker_rates) > 1e-9:
            columns.append(-evidence.confidence.speaker_rates)
        if evidence.errors or not columns:
            # One speaker's runaway insertions must not decide what a hard voice is.
            columns.append(np.minimum(evidence.outcome.speaker_rates, _WORST_WER))
        known = np.isfinite(columns).sum(axis=1)
        outcomes = np.array(columns)[known >= 0.9 * known.max()].T
        included = np.flatnonzero(has_voice & np.isfinite(outcomes).all(axis=1))
        voices, results = (array[included].astype(np.float32) for array in (vectors, outcomes))
        return cls(evidence, embedder, included, voices, results, share, seed, embeddings)

    def held_out(self, method: str) -> pl.Series:
        """Each row's cohort, by a rule that was learnt without its speaker."""
        if method not in self._held_out:
            self._held_out[method] = self._by_row(self._cross_label(method, self._unshuffled)[:, 0])
        return self._held_out[method]

    def same_speakers(self, method: str) -> pl.Series:
        """As the paper did it. The gap is flattered by the choice of these very speakers."""
        learnt = self._learnt(method, self.vectors)
        difficulty = self._difficulty(method, self._unshuffled)
        return self._by_row(learnt.margins(self.vectors, difficulty)[:, 0] > 0)

    def rule(self, method: str) -> VoiceRule:
        """Learnt from all speakers, for labelling new ones."""
        learnt = self._learnt(method, self.vectors)
        regions = learnt.regions(self._difficulty(method, self._unshuffled))
        return VoiceRule(self.name(method), self.embedder, *regions)

    def name(self, method: str) -> str:
        name = f"voices=hardest {100 * self.share:g}%"
        return f"{name} of clusters" if method == "kmeans" else name

    def test(self, method: str, member: pl.Series, evidence: Evidence, finest_p: float) -> Ratio:
        """Folds learn from each other's outcomes, so each shuffle repeats the whole search."""
        sides, everyone = evidence.outcome.sides(member), evidence.outcome.side()
        estimate = point_ratio(*sides)
        if needed := speakers_needed(*sides):
            return Ratio(estimate, speakers_needed=needed)
        inside = sides[0].present[self.included, None]
        centre, error = (part.item() for part in self._contrast(everyone, inside, self._unshuffled))
        observed = abs(centre) / error

        size, random = len(self.included), np.random.default_rng([self.seed, 1])
        batch = min(_SHUFFLES, max(_FEWEST_SHUFFLES, _CELLS_AT_ONCE // size))
        null = np.zeros(0)
        while len(null) < batch or (len(null) < 2 / finest_p and np.sum(null >= observed) < 5):
            order = random.permuted(np.tile(np.arange(size), (batch, 1)), axis=1).T
            shifts, errors = self._contrast(everyone, self._cross_label(method, order), order)
            null = np.r_[null, np.abs(shifts) / errors]

        reach = min(np.sort(null)[math.ceil((1 - ALPHA) * (len(null) + 1)) - 1] * error, 50)
        # One-sided: where voices do not matter, cross-validation makes the cohort look better.
        is_worse = (centre > 0) == (self.evidence.basis == "wer")
        p_value = (1 + np.sum(null >= observed)) / (1 + len(null)) if is_worse else 1.0
        return Ratio(estimate, (math.exp(centre - reach), math.exp(centre + reach)), float(p_value))

    def map(self, member: pl.Series) -> pl.DataFrame:
        """Speakers on a plane, with their rate and cohort, and nothing that names them."""
        outcome = self.evidence.outcome
        shown = np.random.default_rng(self.seed).permutation(len(self.included))[:MOST_MAPPED]
        speakers = self.included[shown]
        x, y = principal_places(self.vectors[shown], 2).T
        inside = outcome.sides(member)[0].present[speakers]
        points = {"x": x, "y": y, "rate": outcome.speaker_rates[speakers], "inside": inside}
        return pl.DataFrame(points).drop_nans()

    @cached_property
    def blocks(self) -> Indices:
        """Speakers of one recording sound alike, so they are held out together."""
        units = self.evidence.outcome.units
        blocks = units.blocks(units.held_out_whole(self.evidence.table, ()))
        return np.unique(blocks[self.included], return_inverse=True)[1]

    def _folds(self, splits: int) -> list[Mask]:
        """Blocks are dealt out along a principal axis for each split.

        So like voices go to different folds, each is a fair sample, and no seed decides.
        """
        folds = []
        for axis in self._principal_places.T[:splits]:
            places = np.bincount(self.blocks, axis) / np.bincount(self.blocks)
            # An axis may point either way, and both must give the same folds.
            order = np.argsort(places * np.sign(places[np.abs(places).argmax()]), kind="stable")
            dealt = np.argsort(order)[self.blocks] % _FOLDS
            folds += [dealt == fold for fold in np.unique(dealt)]
        return folds

    @cached_property
    def _principal_places(self) -> Matrix:
        return principal_places(self.vectors, max(each.most_splits for each in METHODS.values()))

    @cached_property
    def _metric(self) -> Matrix | None:
        """No outcome plays a part, so every fold may use it."""
        # A recogniser's states predicted held-out errors no better with it.
        if self.embedder.name not in (COLUMN, "ge2e"):
            return None
        speaker = self.evidence.outcome.speaker
        rows = np.flatnonzero(np.isin(speaker, self.included))
        rows = rows[np.argsort(speaker[rows], kind="stable")[:_MOST_DEPARTURES]]
        vectors = self.embeddings.gather(rows).to_numpy().astype(np.float32)
        departures = vectors - self.vectors[np.searchsorted(self.included, speaker[rows])]
        # What is left of a speaker's only vector is rounding.
        is_usable = np.abs(departures).max(axis=1) > 1e-4 * np.abs(vectors).max(axis=1)
        return speaker_metric(self.vectors, departures[is_usable])

    def _learnt(self, method: str, vectors: Matrix) -> VoiceMethod:
        return METHODS[method](vectors, self.share, self.seed, self._metric)

    @property
    def _unshuffled(self) -> Indices:
        return np.arange(len(self.included))[:, None]

    def _cross_label(self, method: str, order: Indices) -> Mask:
        """In column b, speaker i is given the outcomes of speaker `order[i, b]`."""
        splits = np.clip(_SPEAKERS_OVER_SPLITS // len(order), 1, METHODS[method].most_splits)

        def judge(held: Mask) -> tuple[Mask, Matrix]:
            learnt = self._learnt(method, self.vectors[~held])
            return held, learnt.margins(self.vectors[held], self._difficulty(method, order[~held]))

        margins = np.zeros(order.shape)
        for held, own in in_threads(judge, self._folds(int(splits))):
            margins[held] += own
        return margins > 0

    def _difficulty(self, method: str, order: Indices) -> Matrix:
        """Low confidence and high WER in equal parts; the paper ranks by confidence alone."""
        difficulty = np.zeros(order.shape, np.float32)
        for outcome in self.outcomes.T[: 1 if method == "kmeans" else None]:
            values = outcome[order]
            values -= values.mean(axis=0)
            difficulty += values / (values.std(axis=0) + 1e-6)
        return difficulty

    def _contrast(self, everyone: Side, inside: Mask, order: Indices) -> tuple[Floats, Floats]:
        events, exposure = everyone.events[self.included], everyone.exposure[self.included]
        rows = np.vstack(
            [moments(events + 0.01 * exposure / exposure.sum(), exposure), exposure > 0]
        )
        owners, columns = order[inside], np.nonzero(inside)[1]
        cohort = np.array([np.bincount(columns, r[owners], inside.shape[1]) for r in rows], float)
        rest = rows.sum(axis=1, keepdims=True) - cohort
        shift, error = studentised(cohort, rest)
        # A shuffle whose cohort is too small for a verdict has found nothing.
        return np.where(np.minimum(cohort[-1], rest[-1]) >= FEWEST_SPEAKERS, shift, 0), error

    def _by_row(self, inside: Mask) -> pl.Series:
        outcome = self.evidence.outcome
        speakers = np.zeros((2, outcome.speakers), bool)
        speakers[0, self.included], speakers[1, self.included] = inside, True
        return membership(*speakers[:, outcome.speaker])
