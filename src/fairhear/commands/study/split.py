"""Dividing a corpus by speaker into a study's training, validation, test and pool data."""

import hashlib
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairhear.corpus.durations import SECONDS
from fairhear.errors import InputError
from fairhear.table import has_speakers, speaker_is_known

SIDE = "#side"


@dataclass(frozen=True)
class Shares:
    """Of speakers, except `cut_to`: the cohort's share of the labelled hours."""

    validation: float = 0
    folds: int | None = None
    pool: float = 0
    cut_to: float | None = None


def assign_roles(table: pl.DataFrame, shares: Shares, seed: int) -> pl.Series:
    """Each row's `train`, `validation`, `test` or `pool`. `table` has SIDE and SECONDS.

    Speakers are ordered by a hash of their names, so no choice of ours decides who goes where.
    The validation speakers are the same for every seed, and so are in no fold's test.
    Rows without a speaker cannot be kept apart from each other, so all are trained on.
    """
    named = table.filter(speaker_is_known(table)) if has_speakers(table) else table
    speakers = named.group_by("speaker").agg(
        side=pl.col(SIDE).mean() > 0.5, seconds=pl.col(SECONDS).mul(1000).cast(pl.Int64).sum()
    )
    seconds = dict(speakers["speaker", "seconds"].iter_rows())
    roles = dict.fromkeys(seconds, "train")
    for side in (False, True):
        names = sorted(speakers.filter(side=side)["speaker"], key=_hash)
        held = round(shares.validation * len(names))
        roles |= dict.fromkeys(names[:held], "validation")
        names = names[held:]
        if shares.folds:
            fold = seed % shares.folds
            roles |= dict.fromkeys(names[fold :: shares.folds], "test")
            # Turned, so that each fold keeps other speakers' transcripts.
            start = fold * len(names) // shares.folds
            names = [name for name in names[start:] + names[:start] if roles[name] == "train"]
        kept = len(names) - round(shares.pool * len(names))
        if side and shares.cut_to and names:
            others = sum(seconds[name] for name in roles.keys() - names if roles[name] == "train")
            own = np.cumsum([seconds[name] for name in names])
            kept = 1 + int(np.abs(own / (own + others) - shares.cut_to).argmin())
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
