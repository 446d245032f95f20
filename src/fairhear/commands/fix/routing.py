"""Learning a router, and checking on validation speakers that it spares everyone else."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.special import logit
from sklearn.cluster import KMeans

from fairhear.arrays import Floats, Indices, Mask
from fairhear.commands.classify.classifier import Voices, train
from fairhear.commands.fix.cohort import IS_MEMBER, MEMBER
from fairhear.commands.fix.data import Data
from fairhear.commands.fix.judge import Errors
from fairhear.commands.fix.options import FixOptions
from fairhear.corpus.durations import SECONDS
from fairhear.models.inference import base_outputs, transcribe_routed, transcribe_rows
from fairhear.models.routed import Routed
from fairhear.models.router import Router, directions, likeness
from fairhear.models.source import Model
from fairhear.stats.ratio import FEWEST_SPEAKERS
from fairhear.table import speaker_numbers

# Shares of the cohort's clips, from speakers unseen: those that the voice test may miss, and
# those that are too unlike the training speech to be trusted to the new weights unchecked.
_MISSED, _CHECKED = 0.02, 0.05
# Where voices overlap, the last of the cohort's clips would bring in nearly everyone else's.
_MOST_OTHERS = 1 / 3
# Tuning makes some models surer of everything. This quantile of the cohort's rises allows for it.
_SMALL_RISE = 0.25
_MOST_CENTRES, _CLIPS_A_CENTRE = 64, 10
_FOLDS = 5
_MOST_ROWS = 4000
_LONGER = 1.5
# This much of the margin is allowed for, lest one unlucky clip cost the cohort its gain.
_NOISE = 1 / 3


def learn_router(
    data: Data, preserved: pl.DataFrame | None, base: Model, tuned: Model, options: FixOptions
) -> Router:
    rows, seed = data.training, options.seed
    if rows.height > _MOST_ROWS:
        rows = rows.sample(_MOST_ROWS, seed=seed)
    voices = _voices(rows, rows[MEMBER].fill_null(False).to_numpy(), base)
    centres, least, trusted = familiar_speech(voices, seed)
    if preserved is not None and preserved.height:
        kept = preserved.head(_MOST_ROWS // 4)
        voices = _together(voices, _voices(kept, np.zeros(kept.height, bool), base))
    longest = _LONGER * float(np.quantile(rows[SECONDS].to_numpy(), 0.99))
    router = Router(*cohort_voice(voices, seed), centres, least, longest, trusted)
    own = data.validation.filter(IS_MEMBER)
    if own.height:
        rises = transcribe_rows(own, tuned)[0]["confidence"] - own["confidence"]
        router = replace(router, least_rise=max(rises.quantile(_SMALL_RISE) or 0, 0))

    others = data.validation.filter(~IS_MEMBER)
    if others.is_empty():
        return router
    scores = router.scores(base_outputs(others, base))
    after = transcribe_routed(others, Routed(base, tuned, router))[0]
    errors = Errors.of(others, after, options).capped()
    allowed = _NOISE * float(options.margin) * errors.before.events.sum()
    harm = errors.after.events - errors.before.events
    return replace(router, threshold=harmless(router.threshold, scores, harm, allowed))


def cohort_voice(voices: Voices, seed: int) -> tuple[Floats, float]:
    """Weights and a threshold. With too few speakers to learn from, they take everyone."""
    if voices.fewest_speakers < FEWEST_SPEAKERS:
        return np.zeros(voices.vectors.shape[1]), 0.0
    linear, chances = train(voices, noisy=False, seed=seed)
    ours, theirs = chances[voices.inside], chances[~voices.inside]
    wanted = max(np.quantile(ours, _MISSED), np.quantile(theirs, 1 - _MOST_OTHERS))
    least = logit(np.clip(wanted, 1e-9, 0.5))
    return linear.weights, float(least - linear.offset)


def familiar_speech(voices: Voices, seed: int) -> tuple[Floats, float, float]:
    """Centres, the least likeness to one of them that is taken, and the least that is trusted."""
    vectors = voices.vectors
    owners = np.unique(voices.speaker, return_inverse=True)[1]
    folds = (owners if owners.any() else np.arange(len(owners))) % _FOLDS
    unseen = np.ones(len(vectors))
    for fold in np.unique(folds) if folds.any() else ():
        held = folds == fold
        unseen[held] = likeness(vectors[held], _centres(vectors[~held], seed))
    trusted, usual = np.quantile(unseen[voices.inside], [_CHECKED, 0.5])
    return _centres(vectors, seed), float(trusted - (usual - trusted)), float(trusted)


def harmless(usual: float, scores: Floats, harm: Floats, allowed: float) -> float:
    """The lowest threshold, from `usual` up, at which the clips taken add few enough errors."""
    higher = np.nextafter(np.sort(scores[np.isfinite(scores) & (scores >= usual)]), np.inf)
    thresholds = np.r_[usual, higher]
    is_harmless = (scores >= thresholds[:, None]) @ harm <= allowed
    return float(thresholds[is_harmless.argmax() if is_harmless.any() else -1])


def _centres(vectors: Floats, seed: int) -> Floats:
    points = np.unique(directions(vectors), axis=0)
    count = int(np.clip(len(points) // _CLIPS_A_CENTRE, 1, _MOST_CENTRES))
    centres = KMeans(count, n_init=1, random_state=seed).fit(points).cluster_centers_
    return np.asarray(centres / np.linalg.norm(centres, axis=1, keepdims=True))


def _voices(rows: pl.DataFrame, inside: Mask, base: Model) -> Voices:
    return _labelled(base_outputs(rows, base).vectors, speaker_numbers(rows), inside)


def _together(first: Voices, second: Voices) -> Voices:
    speaker = np.r_[first.speaker, first.speaker.max() + 1 + second.speaker]
    vectors = np.vstack([first.vectors, second.vectors])
    return _labelled(vectors, speaker, np.r_[first.inside, second.inside])


def _labelled(vectors: Floats, speaker: Indices, inside: Mask) -> Voices:
    return Voices(vectors, speaker, inside, np.ones_like(inside), per_speaker=False)
