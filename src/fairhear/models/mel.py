"""The RNN-T's features: 64 log-mel energies of 25 ms every 10 ms, stacked in threes."""

from collections.abc import Iterator
from contextlib import nullcontext
from functools import cache

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from fairhear.audio.clip_map import ClipTask, Outputs, stream_clips
from fairhear.audio.clips import Clip
from fairhear.audio.signal import Samples
from fairhear.ledger import Ledger

RATE, MELS, STACK = 16_000, 64, 3
_WINDOW, _SHIFT, _FFT = 400, 160, 512
# Energies further below the clip's loudest are floored, so digital silence looks like a quiet room.
_RANGE = np.log(1e8)
_TYPICAL_SPREAD = 3.0
# Raise it whenever a change here would change the features.
_RECIPE = 1

Features = NDArray[np.float32]


def log_mel(samples: Samples) -> Features:
    """Frames by energies, less each energy's mean over the clip, which removes gain and channel."""
    padded = np.pad(samples, (0, max(0, _WINDOW + (STACK - 1) * _SHIFT - len(samples))))
    frames = sliding_window_view(padded, _WINDOW)[::_SHIFT] * np.hanning(_WINDOW).astype(np.float32)
    energies = np.log(np.abs(np.fft.rfft(frames, _FFT)) ** 2 @ _filters() + 1e-12)
    energies = np.maximum(energies, energies.max() - _RANGE)
    return np.asarray((energies - energies.mean(axis=0)) / _TYPICAL_SPREAD, np.float32)


def stacked(energies: Features) -> Features:
    """Every third frame with the two on its left: 192 numbers every 30 ms."""
    return energies[: len(energies) // STACK * STACK].reshape(-1, STACK * MELS)


def mels_of_rows(table: pl.DataFrame) -> tuple[Iterator[Features], Ledger]:
    """The energies of the rows that are not in the ledger, in order."""
    task = ClipTask("Computing features", {"mel": _RECIPE}, lambda: nullcontext(_mel_of_clip))
    results, ledger = stream_clips(task, table)
    return (row["mel"]["energies"] for row in results), ledger


def _mel_of_clip(clip: Clip, _: str) -> Outputs:
    return {"mel": {"energies": log_mel(clip.load(RATE))}}


@cache
def _filters() -> Features:
    from transformers.audio_utils import mel_filter_bank

    return np.asarray(mel_filter_bank(_FFT // 2 + 1, MELS, 20, RATE / 2, RATE), np.float32)
