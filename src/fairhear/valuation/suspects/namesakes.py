"""Short clips whose transcripts recur, as commands and digits do, judged against each other."""

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Indices
from fairhear.valuation.frames.labelled import Points

_MOST_WORDS, _FEWEST_ROWS = 2, 30
_ROWS_AT_ONCE = 2000
_PARTS = 3


def rival_margins(texts: pl.Series, points: Points) -> Floats:
    """For each row, how much better another transcript suits its sound. Zero is usual.

    `texts` are normalised. A row that is long, or has no frames, gets zero.
    """
    starts = np.searchsorted(points.row, np.arange(len(texts) + 1))
    is_short = (texts.str.count_matches(r"\S+") <= _MOST_WORDS).fill_null(False).to_numpy()
    rows, margins = np.flatnonzero(is_short & (np.diff(starts) >= _PARTS)), np.zeros(len(texts))
    rows = np.random.default_rng(0).permutation(rows)
    for batch in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
        labels = texts.gather(batch).rank("dense").to_numpy().astype(np.intp) - 1
        if len(batch) < _FEWEST_ROWS or not 2 <= labels.max() + 1 <= len(batch) / 2:
            continue
        clips = (np.array_split(points.states[starts[r] : starts[r + 1]], _PARTS) for r in batch)
        vectors = np.array([np.hstack([part.mean(axis=0) for part in clip]) for clip in clips])
        found = _left_out_margins(vectors, labels)
        margins[batch] = found - np.median(found)
    return margins


def _left_out_margins(vectors: Floats, labels: Indices) -> Floats:
    """By ridge regression from the vectors to the labels, fitted without each row in turn."""
    vectors = (vectors - vectors.mean(axis=0)) / (vectors.std(axis=0) + 1e-9)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9
    rows, is_own = np.arange(len(labels)), np.eye(labels.max() + 1)[labels]
    inverse = np.linalg.inv(vectors @ vectors.T + np.eye(len(labels)))
    scores = is_own - inverse @ is_own / inverse.diagonal()[:, None]
    return np.asarray(np.where(is_own, -np.inf, scores).max(axis=1) - scores[rows, labels])
