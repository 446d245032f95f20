"""Dividing a corpus by speaker into a study's training, validation, test and pool data."""

import hashlib

import numpy as np
import polars as pl

from fairhear.commands.study.plan import Split
from fairhear.corpus.durations import SECONDS
from fairhear.errors import InputError
from fairhear.options import fraction
from fairhear.table import has_speakers, speaker_is_known

SIDE = "#side"


def assign_roles(table: pl.DataFrame, split: Split, seed: int) -> pl.Series:
    """Each row's `train`, `validation`, `test` or `pool`. `table` has SIDE and SECONDS.

    Speakers are ordered by a hash of their names, so no choice of ours decides who goes where.
    The validation speakers are the same for every seed, and so are in no fold's test.
    Rows without a speaker cannot be kept apart from each other, so all are trained on.
    """
    validation = fraction("split.validation", split.validation) if split.validation else 0
    pool = fraction("split.pool", split.pool) if split.pool else 0
    cut_to = None
    if split.cut_to is not None:
        cut_to = fraction("split.cut_to", split.cut_to, 0.99, zero=True)
    named = table.filter(speaker_is_known(table)) if has_speakers(table) else table
    speakers = named.group_by("speaker").agg(
        side=pl.col(SIDE).mean() > 0.5, seconds=pl.col(SECONDS).mul(1000).cast(pl.Int64).sum()
    )
    seconds = dict(speakers["speaker", "seconds"].iter_rows())
    roles = dict.fromkeys(seconds, "train")
    for side in (False, True):
        names = sorted(speakers.filter(side=side)["speaker"], key=_hash)
        held = round(validation * len(names))
        roles |= dict.fromkeys(names[:held], "validation")
        names = names[held:]
        if split.folds:
            fold = seed % split.folds
            roles |= dict.fromkeys(names[fold :: split.folds], "test")
            # Turned, so that each fold keeps other speakers' transcripts.
            start = fold * len(names) // split.folds
            names = [name for name in names[start:] + names[:start] if roles[name] == "train"]
        kept = len(names) - round(pool * len(names))
        if side and cut_to == 0:
            kept = 0
        elif side and cut_to and names:
            others = sum(seconds[name] for name in roles.keys() - names if roles[name] == "train")
            own = np.cumsum([seconds[name] for name in names])
            kept = 1 + int(np.abs(own / (own + others) - cut_to).argmin())
        roles |= dict.fromkeys(names[kept:], "pool")
    if "train" not in roles.values():
        raise InputError("[split] leaves no speaker to train on. Lower its shares.")
    return table["speaker"].replace_strict(roles, default="train", return_dtype=pl.String)


def thinned(pool: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """The pool with the cohort at no more than this share of its hours, as before it was cut."""
    shuffled = pool.sample(fraction=1, shuffle=True, seed=seed)
    inside = pl.col(SIDE).fill_null(False)
    allowed = pl.col(SECONDS).filter(~inside).sum() * share / (1 - share)
    return shuffled.filter(~inside | (pl.when(inside).then(SECONDS).cum_sum() <= allowed))


def _hash(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()
