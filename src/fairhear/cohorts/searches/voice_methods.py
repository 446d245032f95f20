"""Two ways to learn which voices are hard. Each learns from many sets of outcomes at once.

`difficulty` has a row per training speaker and a column per set: a permutation test needs the
whole search repeated for every shuffle, and all that depends on the voices alone is shared.
"""

from typing import ClassVar, Protocol

import numpy as np

from fairhear.arrays import Floats, Floats32, Mask
from fairhear.runtime.workers import single_threaded

Matrix = Floats32
Regions = tuple[Floats, Floats, Mask]

_PENALTIES = np.logspace(-2, 3, 16, dtype=np.float32)
_CLUSTERS = 50
_SPEAKERS_PER_CLUSTER = 3
_MOST_SPEAKERS_CLUSTERED = 5000


class VoiceMethod(Protocol):
    most_splits: ClassVar[int]
    """Into folds, over which a speaker's margins are averaged."""

    def __init__(self, vectors: Matrix, share: float, seed: int, metric: Matrix | None) -> None: ...

    def margins(self, vectors: Matrix, difficulty: Matrix) -> Matrix:
        """Positive for those of these other speakers in the cohort, for each set of outcomes."""

    def regions(self, difficulty: Matrix) -> Regions:
        """The weights, offsets and bottom flags of a VoiceRule, for one set of outcomes."""


class Ridge:
    """Ridge regression from voice to difficulty; the cohort is the hardest share predicted."""

    most_splits: ClassVar[int] = 6

    def __init__(self, vectors: Matrix, share: float, seed: int, metric: Matrix | None) -> None:
        """Vectors are multiplied by `metric`, or else standardised."""
        self._share = share
        self._centre = vectors.mean(axis=0)
        if metric is None:
            scale = _standard_scale(vectors)
            self._left, self._singular, right = _decompose((vectors - self._centre) * scale)
            self._axes = scale[:, None] * right
        else:
            self._left, self._singular, right = _decompose((vectors - self._centre) @ metric)
            self._axes = metric @ right
        power = self._singular[:, None] ** 2
        self._shrink = power / (power + _PENALTIES)
        self._leverage = self._left**2 @ self._shrink + np.float32(1 / len(vectors))

    def margins(self, vectors: Matrix, difficulty: Matrix) -> Matrix:
        coefficients, thresholds = self._fit(difficulty)
        return np.asarray(((vectors - self._centre) @ self._axes) @ coefficients - thresholds)

    def regions(self, difficulty: Matrix) -> Regions:
        coefficients, thresholds = self._fit(difficulty)
        weights = (self._axes @ coefficients[:, 0]).astype(np.float64)
        offsets = np.array([0, -weights @ self._centre - thresholds[0]])
        return np.stack([0 * weights, weights]), offsets, np.array([False, True])

    def _fit(self, difficulty: Matrix) -> tuple[Matrix, Matrix]:
        size = len(difficulty)
        centred = difficulty - difficulty.mean(axis=0)
        parts = self._left.T @ centred
        # The penalty with the highest marginal likelihood, for each set of outcomes.
        unexplained = np.square(centred).sum(axis=0) - self._shrink.T @ np.square(parts)
        complexity = -np.log1p(-self._shrink.astype(np.float64) * (1 - 1e-7)).sum(axis=0)
        cost = (size - 1) * np.log(np.maximum(unexplained, 1e-12)) + complexity[:, None]
        best = cost.argmin(axis=0)
        kept = parts * self._shrink[:, best]
        # Fitted values are too sure of themselves. Leave-one-out predictions spread as those
        # of new speakers will, so they set the threshold.
        leverage = self._leverage[:, best]
        left_out = (self._left @ kept - leverage * centred) / np.maximum(1 - leverage, 1e-6)
        left_out += centred / (size - 1)
        thresholds = np.quantile(np.ascontiguousarray(left_out.T), 1 - self._share, axis=1)
        return kept / self._singular[:, None], thresholds


class PaperKMeans:
    """Dheram et al.: 50 clusters of voices, and the hardest tenth of the clusters."""

    most_splits: ClassVar[int] = 1

    def __init__(self, vectors: Matrix, share: float, seed: int, metric: Matrix | None) -> None:
        from scipy.sparse import csr_array
        from sklearn.cluster import KMeans
        from sklearn.preprocessing import normalize

        # Directions are clustered: by length, a few odd voices would take the worst clusters alone.
        mean = vectors.mean(axis=0)
        drawn = np.random.default_rng(seed).permutation(len(vectors))[:_MOST_SPEAKERS_CLUSTERED]
        sample = normalize(vectors[drawn] - mean)
        distinct = len({vector.tobytes() for vector in sample})
        clusters = min(_CLUSTERS, len(vectors) // _SPEAKERS_PER_CLUSTER, distinct)
        with single_threaded("openmp"):
            model = KMeans(clusters, n_init=1, random_state=seed % 2**32).fit(sample)
        centres = normalize(model.cluster_centers_.astype(np.float64))
        nearest = ((vectors - mean) @ centres.T).argmax(axis=1)
        used, assigned, sizes = np.unique(nearest, return_inverse=True, return_counts=True)
        self._centres, self._offsets = centres[used], -centres[used] @ mean
        self._means = csr_array((1 / sizes[assigned], (assigned, np.arange(len(vectors)))))
        self._bottom_clusters = max(1, round(share * len(used)))

    def margins(self, vectors: Matrix, difficulty: Matrix) -> Matrix:
        nearest = (vectors @ self._centres.T + self._offsets).argmax(axis=1)
        return np.asarray(self._bottom(difficulty)[nearest], np.float32)

    def regions(self, difficulty: Matrix) -> Regions:
        return self._centres, self._offsets, self._bottom(difficulty)[:, 0]

    def _bottom(self, difficulty: Matrix) -> Mask:
        ranks = np.argsort(np.argsort(-(self._means @ difficulty), axis=0, kind="stable"), axis=0)
        return np.asarray(ranks < self._bottom_clusters)


MOST_MAPPED = 1500
METHODS: dict[str, type[VoiceMethod]] = {"ridge": Ridge, "kmeans": PaperKMeans}


def _decompose(matrix: Matrix) -> tuple[Matrix, Matrix, Matrix]:
    """A thin singular value decomposition, through the smaller of the two Gram matrices."""
    if len(matrix) < matrix.shape[1]:
        right, singular, left = _decompose(matrix.T)
        return left, singular, right
    power, axes = np.linalg.eigh((matrix.T @ matrix).astype(np.float64))
    kept = power > max(1e-5 * power[-1], 1e-12)
    singular, right = np.sqrt(power[kept]).astype(np.float32), axes[:, kept].astype(np.float32)
    return matrix @ right / singular, singular, right


def _standard_scale(vectors: Matrix) -> Matrix:
    """For each dimension. It gives centred vectors a length of about 1."""
    spread = vectors.std(axis=0)
    varying = spread[spread > 0]
    # A dimension that is nearly always zero must not be blown up to count like the others.
    spread += 0.1 * np.median(varying) if len(varying) else 1
    return np.asarray(1 / (spread * np.float32(np.sqrt(vectors.shape[1]))))


def speaker_metric(vectors: Matrix, departures: Matrix) -> Matrix | None:
    """Half standardising, and half whitening of `departures`: utterances less their speaker's mean.

    That shrinks the directions in which one voice moves with its words.
    """
    scatter = (departures.T @ departures).astype(np.float64)
    centred = vectors - vectors.mean(axis=0)
    if not (scatter.any() and centred.any()):
        return None
    inverse = np.linalg.inv(scatter / scatter.diagonal().mean() + np.eye(len(scatter)))
    inverse /= ((centred @ inverse) * centred).sum(axis=1).mean()
    both = inverse + np.diag(_standard_scale(vectors).astype(np.float64) ** 2)
    return np.asarray(np.linalg.cholesky(both / 2), np.float32)


def principal_places(vectors: Matrix, count: int) -> Matrix:
    """Each vector's place along so many of the directions in which they differ most."""
    left, singular, _ = _decompose(vectors - vectors.mean(axis=0))
    return np.pad((left * singular)[:, ::-1], ((0, 0), (0, count)))[:, :count]
