"""Pitch, pace, rhythm, loudness and noise of a clip, measured without a trained model."""

from contextlib import nullcontext

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from fairhear.arrays import Floats, Indices
from fairhear.audio.clip_map import ClipTask, Outputs, map_clips
from fairhear.audio.clips import Clip
from fairhear.audio.signal import LEVEL_STEP, Samples, is_speech, levels

TRAITS = {
    "pitch": "Hz",
    "speaking rate": "syllables/s",
    "rhythm": "nPVI",
    "pauses": "% of speaking time",
    "loudness": "dBFS",
    "signal to noise": "dB",
}

# Raise it whenever a change here would change a cached measurement.
_RECIPE = 1
_RATE = 8000
_PITCH_WINDOW = 256
_SHORTEST_LAG, _LONGEST_LAG = _RATE // 600, _RATE // 60
_PERIODIC = 0.2
_MOST_PITCH_FRAMES = 2000
_SYLLABLE_DIP_DB = 2.0
_SHORTEST_PAUSE = 0.2


def measure_acoustics(table: pl.DataFrame) -> pl.DataFrame:
    """A column per trait and a row per utterance, null where it cannot be measured."""
    task = ClipTask("Measuring voices", {"acoustics": _RECIPE}, lambda: nullcontext(_measure))
    unread = np.full(len(TRAITS), np.nan)
    values = [row["acoustics"]["traits"] if row else unread for row in map_clips(task, table)[0]]
    return pl.DataFrame(np.array(values), schema=list(TRAITS), orient="row").fill_nan(None)


def _measure(clip: Clip, _: str) -> Outputs:
    return {"acoustics": {"traits": traits_of(clip.load(_RATE))}}


def traits_of(samples: Samples) -> Floats:
    """The values of TRAITS, in order, for samples at 8 kHz."""
    level = levels(samples, _RATE)
    spoken = np.flatnonzero(is_speech(level))
    span = (spoken[-1] - spoken[0] + 1) * LEVEL_STEP
    gaps = (np.diff(spoken) - 1) * LEVEL_STEP
    paused = gaps[gaps >= _SHORTEST_PAUSE].sum()
    beats = np.diff(_syllables(level, level[spoken].min())) * LEVEL_STEP
    contrast = np.abs(np.diff(beats)) / ((beats[1:] + beats[:-1]) / 2)
    loudness = 10 * np.log10(np.mean(10 ** (level[spoken] / 10)))
    return np.array(
        [
            _median_pitch(samples, spoken),
            (len(beats) + 1) / span if len(beats) else np.nan,
            100 * contrast.mean() if len(contrast) else np.nan,
            100 * paused / span,
            loudness,
            loudness - np.percentile(level, 5),
        ]
    )


def _syllables(level: Floats, floor: float) -> Floats:
    """Peaks of loudness with a dip on both sides: roughly one for each vowel."""
    from scipy.signal import find_peaks, peak_widths

    smooth = np.convolve(np.pad(level, 3, mode="edge"), np.hanning(7) / 3, "valid")
    peaks, _ = find_peaks(smooth, height=floor, prominence=_SYLLABLE_DIP_DB, distance=8)
    # A vowel's top is flat and ripples, so its time is taken midway between its flanks.
    bases = np.zeros_like(peaks), np.full_like(peaks, len(smooth) - 1)
    dips = (np.full(len(peaks), _SYLLABLE_DIP_DB), *bases)
    *_, left, right = peak_widths(smooth, peaks, rel_height=1, prominence_data=dips)
    return np.unique((left + right) / 2)


def _median_pitch(samples: Samples, spoken: Indices) -> float:
    """YIN (de Cheveigné and Kawahara) on the loud frames."""
    length = _PITCH_WINDOW + _LONGEST_LAG
    starts = spoken[:: 2 + len(spoken) // _MOST_PITCH_FRAMES] * round(_RATE * LEVEL_STEP)
    frames = sliding_window_view(np.pad(samples, (0, length)), length)[starts]
    spectrum = fft.rfft(frames, 512) * fft.rfft(frames[:, :_PITCH_WINDOW], 512).conj()
    correlation = fft.irfft(spectrum)[:, 1 : _LONGEST_LAG + 1]
    squares = np.cumsum(frames**2, axis=1)
    energy = squares[:, _PITCH_WINDOW:] - squares[:, :_LONGEST_LAG]
    difference = squares[:, _PITCH_WINDOW - 1, None] + energy - 2 * correlation
    lags = np.arange(1, _LONGEST_LAG + 1)
    ratio = (difference * lags + 1e-12) / (np.cumsum(difference, axis=1) + 1e-12)
    dips = (ratio[:, :-1] < _PERIODIC) & (ratio[:, :-1] <= ratio[:, 1:])
    dips[:, :_SHORTEST_LAG] = False
    voiced = np.flatnonzero(dips.any(axis=1))
    if not len(voiced):
        return np.nan
    at = dips[voiced].argmax(axis=1)
    before, here, after = (difference[voiced, at + offset] for offset in (-1, 0, 1))
    # Whole samples are too coarse for a child's pitch; a parabola places the dip between them.
    offset = (before - after) / np.maximum(2 * (before - 2 * here + after), 1e-12)
    return float(np.median(_RATE / (lags[at] + np.clip(offset, -1, 1))))
