"""Which clips a routed model's new weights hear, judged from what the base model made of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Mask
from fairhear.audio.clip_map import Outputs


class BaseOutputs(NamedTuple):
    """For each clip."""

    vectors: Floats
    seconds: Floats
    texts: pl.Series
    confidences: Floats

    @classmethod
    def of(cls, outputs: Sequence[Outputs]) -> "BaseOutputs":
        transcripts = [each["transcript"] for each in outputs]
        return cls(
            np.array([each["voice"]["vector"] for each in outputs], np.float64),
            np.array([each["seconds"] for each in transcripts]),
            pl.Series([each["text"].item() for each in transcripts], dtype=pl.String),
            np.array([each["confidence"] for each in transcripts]),
        )

    def rows(self, wanted: Mask) -> "BaseOutputs":
        vectors, seconds, texts, confidences = self
        return BaseOutputs(
            vectors[wanted], seconds[wanted], texts.filter(wanted), confidences[wanted]
        )


@dataclass(frozen=True, eq=False)
class Router:
    """Takes a clip that sounds like the cohort's, and is also like the speech that was trained on.

    The first test alone is a guess for speech of a kind that it never saw.
    """

    weights: Floats
    threshold: float
    centres: Floats
    """Of clusters of the training speech, as `directions`."""
    least_likeness: float
    longest: float
    """A model tuned on short clips learns to stop early."""
    trusted_likeness: float = -np.inf
    least_rise: float = 0.0
    """On a clip below the trusted likeness, the new weights must be surer by more than this."""

    def scores(self, base: BaseOutputs) -> Floats:
        """Higher for a voice more like the cohort's, and minus infinity for unfamiliar speech.

        Where the base loops there is nothing to keep, so the score is infinite.
        """
        is_familiar = likeness(base.vectors, self.centres) >= self.least_likeness
        is_familiar &= base.seconds <= self.longest
        scores = np.where(is_familiar, base.vectors @ self.weights, -np.inf)
        return np.where(loops(base.texts), np.inf, scores)

    def takes(self, base: BaseOutputs) -> Mask:
        return self.scores(base) >= self.threshold

    def keeps(self, base: BaseOutputs, texts: pl.Series, confidences: Floats) -> Mask:
        """For clips that it took, whether this output of the new weights replaces the base's."""
        is_trusted = likeness(base.vectors, self.centres) >= self.trusted_likeness
        is_surer = confidences - base.confidences > self.least_rise
        return (is_trusted | is_surer | loops(base.texts)) & ~loops(texts)

    def save(self, path: Path) -> None:
        from safetensors.numpy import save

        arrays = {name: np.array(each, np.float64, order="C") for name, each in vars(self).items()}
        path.write_bytes(save(arrays))

    @classmethod
    def load(cls, path: Path) -> "Router":
        from safetensors.numpy import load_file

        arrays: dict[str, Any] = {name: array[()] for name, array in load_file(path).items()}
        return cls(**arrays)


def loops(texts: pl.Series) -> Mask:
    """Such a text is worthless, whichever weights wrote it."""
    from fairhear.scoring.loops import mostly_loops  # Numba is slow to import

    return mostly_loops(texts.str.to_lowercase().str.replace_all(r"\p{P}", " ")).to_numpy()


def directions(vectors: Floats) -> Floats:
    """Of the voice vectors' means. Their spreads follow the clip's length and words."""
    means = vectors[:, : vectors.shape[1] // 2]
    return np.asarray(means / np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12))


def likeness(vectors: Floats, centres: Floats) -> Floats:
    """The cosine to the nearest centre. Plain distances let in most speech from elsewhere."""
    return np.asarray((directions(vectors) @ centres.T).max(axis=1))
