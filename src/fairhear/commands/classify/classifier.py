"""The paper's cohort classifier: a linear model from a voice vector to the odds of the cohort.

Ridge regression finds the direction, and a logistic curve turns it into a probability. Both the
penalty and the curve are chosen on speakers that the regression did not see.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from fairhear.arrays import Floats, Indices, Mask
from fairhear.stats.ratio import FEWEST_SPEAKERS

_FOLDS = 5
_AXES = 256
_MOST_ROWS_FOR_AXES = 20_000
_PENALTIES = np.logspace(-4, 1, 11)
# Keeps the curve's slope finite where the two sides do not overlap.
_CURVE_FREEDOM = 30.0
_MIXTURE_STEPS = 100

# The slope and the offset that turn a score into log odds.
Curve = tuple[float, float]


@dataclass(frozen=True)
class Linear:
    weights: Floats
    offset: float

    def __call__(self, vectors: Floats) -> Floats:
        return vectors @ self.weights + self.offset


@dataclass(frozen=True)
class Voices:
    """A row for each utterance. `inside` means nothing where `labelled` is false."""

    vectors: Floats
    speaker: Indices
    inside: Mask
    labelled: Mask
    per_speaker: bool

    def rows(self, kept: Mask) -> "Voices":
        vectors, speaker = self.vectors[kept], self.speaker[kept]
        return Voices(vectors, speaker, self.inside[kept], self.labelled[kept], self.per_speaker)

    def pooled(self, scores: Floats) -> Floats:
        """Each row's score becomes its speaker's mean, if speakers are what is judged."""
        if not self.per_speaker:
            return scores
        counts = np.maximum(np.bincount(self.speaker), 1)
        return np.asarray((np.bincount(self.speaker, scores) / counts)[self.speaker])

    @property
    def row_weights(self) -> Floats:
        """The sides weigh a half each, however rare the cohort, and their speakers alike."""
        group = 2 * self.speaker + self.inside
        weights = 1 / np.bincount(group)[group]
        outside, inside = np.bincount(self.inside, weights, minlength=2)
        return np.asarray(weights / (2 * np.where(self.inside, inside, outside)))

    @property
    def fewest_speakers(self) -> int:
        return min(len(np.unique(self.speaker[self.inside == side])) for side in (True, False))

    def folds(self, seed: int) -> list[Mask]:
        """Whole speakers, with each side dealt out in turn. Unlabelled speakers are in none."""
        counts = np.bincount(self.speaker, self.labelled)
        inside = np.bincount(self.speaker, self.inside & self.labelled) / np.maximum(counts, 1)
        order = np.random.default_rng(seed).permutation(np.flatnonzero(counts))
        order = order[np.argsort(inside[order], kind="stable")]
        return [np.isin(self.speaker, order[fold::_FOLDS]) for fold in range(_FOLDS)]


def train(voices: Voices, noisy: bool, seed: int) -> tuple[Linear, Floats]:
    """The model of all labels, and each row's probability from one without its speaker's."""
    centre, axes = _principal_axes(voices.vectors, seed)
    reduced = voices.vectors @ axes.astype(voices.vectors.dtype)
    reduced -= centre @ axes
    voices = replace(voices, vectors=reduced)
    whole = _fit(voices.rows(voices.labelled), noisy, seed)
    logits = whole(reduced)
    for held in voices.folds(seed):
        logits[held] = _fit(voices.rows(voices.labelled & ~held), noisy, seed)(reduced[held])
    weights = axes @ whole.weights
    return Linear(weights, float(whole.offset - centre @ weights)), expit(voices.pooled(logits))


def _principal_axes(vectors: Floats, seed: int) -> tuple[Floats, Floats]:
    """Found without the labels, so all folds may share them. The scores' variances sum to 1."""
    from scipy.linalg import eigh

    sample = vectors[np.random.default_rng(seed).permutation(len(vectors))[:_MOST_ROWS_FOR_AXES]]
    centre, spread = sample.mean(axis=0, dtype=float), sample.std(axis=0, dtype=float)
    # A dimension that is nearly always zero must not be blown up to count like the others.
    spread += 0.1 * spread.mean() or 1
    standard = (sample - centre) / spread
    width = len(centre)
    power, axes = eigh(standard.T @ standard, subset_by_index=(max(width - _AXES, 0), width - 1))
    return centre, axes / spread[:, None] / (np.sqrt(power.sum() / len(sample)) or 1)


def _fit(voices: Voices, noisy: bool, seed: int) -> Linear:
    given, found = voices.inside, _held_out_scores(voices, seed)
    if found and noisy:
        # Labels mended by a first model show the direction more clearly to a second.
        mended = replace(voices, inside=_mixture(found[0], given, voices.speaker)[1] > 0.5)
        if mended.fewest_speakers >= FEWEST_SPEAKERS and (again := _held_out_scores(mended, seed)):
            voices, found = mended, again
    if not found:
        return Linear(np.zeros(voices.vectors.shape[1]), 0.0)
    scores, best = found
    slope, offset = _mixture(scores, given, voices.speaker)[0] if noisy else _platt(scores, voices)
    weights, offsets = _ridges(voices)
    return Linear(slope * weights[:, best], slope * offsets[best] + offset)


def _held_out_scores(voices: Voices, seed: int) -> tuple[Floats, int] | None:
    """At the best penalty, and its index. None if no penalty does better than nothing."""
    scores = np.zeros((len(voices.speaker), len(_PENALTIES)))
    for held in voices.folds(seed):
        weights, offsets = _ridges(voices.rows(~held))
        scores[held] = voices.vectors[held] @ weights.astype(voices.vectors.dtype) + offsets
    scores = np.stack([voices.pooled(column) for column in scores.T], axis=1)
    weight = voices.row_weights
    centred = scores - weight @ scores
    spread = np.sqrt(weight @ centred**2) + 1e-6
    correlation = (weight * (2 * voices.inside - 1)) @ centred / spread
    best = int(correlation.argmax())
    return (scores[:, best], best) if correlation[best] > 1e-3 else None


def _platt(scores: Floats, voices: Voices) -> Curve:
    """The odds of the label as it was given."""
    from sklearn.linear_model import LogisticRegression

    spread, weight = scores.std(), 2 * voices.fewest_speakers * voices.row_weights
    curve = LogisticRegression(C=_CURVE_FREEDOM)
    curve.fit(scores[:, None] / spread, voices.inside, sample_weight=weight)
    return curve.coef_.item() / spread, curve.intercept_.item()


def _mixture(scores: Floats, given: Mask, speaker: Indices) -> tuple[Curve, Floats]:
    """The odds of the true side, and each row's chance of it given its label too.

    Scores are taken to come from two normal groups, in each of which some share is labelled.
    """
    weight = 1 / np.bincount(speaker)[speaker]
    chance = np.clip((1.0 * given + (scores > 0)) / 2, 0.01, 0.99)
    for _ in range(_MIXTURE_STEPS):
        sides = weight * np.stack([1 - chance, chance]) + 1e-12
        sizes = sides.sum(axis=1)
        means, labelled = sides @ scores / sizes, np.clip(sides @ given / sizes, 0.01, 0.99)
        variance = (sides * (scores - means[:, None]) ** 2).sum() / sizes.sum()
        slope = (means[1] - means[0]) / max(variance, 1e-3 * scores.var())
        before = np.log(sizes[:, None] * np.where(given, labelled[:, None], 1 - labelled[:, None]))
        chance = expit(slope * (scores - means.mean()) + before[1] - before[0])
    return (float(slope), float(-slope * means.mean())), chance


def _ridges(voices: Voices) -> tuple[Floats, Floats]:
    """A column of weights, and an offset, for each penalty. The targets are -1 and 1."""
    # In the vectors' own precision. They are nearly centred already, so little cancels.
    root = np.sqrt(voices.row_weights).astype(voices.vectors.dtype)
    scaled = voices.vectors * root[:, None]
    centre = (root @ scaled).astype(np.float64)
    power, axes = np.linalg.eigh(scaled.T @ scaled - np.outer(centre, centre))
    # The sides weigh alike, so the targets have a mean of zero.
    along = axes.T @ (np.where(voices.inside, root, -root) @ scaled)
    weights = axes @ (along[:, None] / (power[:, None] + _PENALTIES))
    return weights, -centre @ weights
