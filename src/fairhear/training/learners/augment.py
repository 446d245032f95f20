"""Random changes to an utterance's features, which keep a small corpus from being memorised."""

import numpy as np
from numpy.random import Generator

from fairhear.models.mel import Features

_TEMPO = 0.15
_WIDEST_TIME_MASK, _WIDEST_MEL_MASK = 10, 10


def augmented_mels(energies: Features, warp: float, mask: float, random: Generator) -> Features:
    energies = perturb(energies, warp, random)
    mask_spans(energies, mask, _WIDEST_TIME_MASK, random)
    mask_spans(energies.T, mask, _WIDEST_MEL_MASK, random)
    return energies


def mask_spans(frames: Features, share: float, widest: int, random: Generator) -> None:
    """Replace about `share` of the first axis, in spans, by zeros: SpecAugment's masks."""
    spans = random.poisson(share * len(frames) / ((1 + widest) / 2))
    for width in random.integers(1, widest + 1, spans):
        start = random.integers(1 - width, len(frames))
        frames[max(0, start) : start + width] = 0


def perturb(energies: Features, warp: float, random: Generator) -> Features:
    """Another tempo, and a mel axis stretched by up to `warp`, like another vocal tract's."""
    length, bands = energies.shape
    tempo = random.uniform(1 - _TEMPO, 1 + _TEMPO)
    kept = np.linspace(0, length - 1, max(min(length, 3), round(length * tempo))).round()
    # Scaling frequency by a factor shifts the upper mel bands, and moves the lowest ones less.
    corner = bands / np.log1p(8000 / 700)
    scale = np.exp(random.uniform(-warp, warp))
    places = corner * np.log1p(np.expm1(np.arange(1, bands + 1) / corner) * scale) - 1
    nearness = np.maximum(0, 1 - np.abs(np.arange(bands)[:, None] - places.clip(0, bands - 1)))
    return np.asarray(energies[kept.astype(np.intp)] @ nearness.astype(np.float32))
