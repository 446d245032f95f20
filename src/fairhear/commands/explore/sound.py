"""A clip as the recogniser hears it: decoded, cut to its segment, and drawn."""

import io
from functools import lru_cache

import numpy as np
import soundfile
from matplotlib import colormaps
from matplotlib.image import imsave

from fairhear.arrays import Floats
from fairhear.audio.clips import Clip
from fairhear.audio.excerpts import RATE
from fairhear.audio.signal import Samples

_WIDTH, _WAVE_HEIGHT = 1400, 90
_WINDOW, _BINS = 400, 200
_RANGE_DB = 65


@lru_cache(maxsize=2)
def _samples(clip: Clip) -> Samples:
    """A page asks for the picture and the sound, and a browser for the sound in parts."""
    return clip.load(RATE)


def as_wav(clip: Clip) -> io.BytesIO:
    """Never the file's own bytes, which may hold more than this clip."""
    file = io.BytesIO()
    soundfile.write(file, _samples(clip).clip(-1, 1), RATE, "PCM_16", format="WAV")
    file.seek(0)
    return file


def as_png(clip: Clip) -> io.BytesIO:
    """The waveform above the spectrogram."""
    samples, file = _samples(clip), io.BytesIO()
    darkness = np.vstack([_waveform(samples), _spectrogram(samples)])
    imsave(file, colormaps["Blues"](darkness), format="png", pil_kwargs={"compress_level": 1})
    file.seek(0)
    return file


def _waveform(samples: Samples) -> Floats:
    edges = np.linspace(0, len(samples), _WIDTH, endpoint=False).astype(np.intp)
    peaks = np.maximum.reduceat(np.abs(samples), edges)
    heights = np.abs(np.arange(_WAVE_HEIGHT) - _WAVE_HEIGHT // 2)[:, None]
    return np.asarray(0.8 * (heights <= 0.45 * _WAVE_HEIGHT * peaks / max(peaks.max(), 1e-6)))


def _spectrogram(samples: Samples) -> Floats:
    centres = ((np.arange(_WIDTH) + 0.5) * len(samples) / _WIDTH).astype(np.intp)
    frames = samples.take(centres[:, None] + np.arange(_WINDOW) - _WINDOW // 2, mode="clip")
    # The difference lifts the higher frequencies, where consonants are.
    spectra = np.fft.rfft(np.diff(frames) * np.hanning(_WINDOW - 1), 2 * _BINS)[:, :_BINS]
    decibels = 20 * np.log10(np.abs(spectra).T[::-1] + 1e-9)
    return np.asarray((1 + (decibels - max(decibels.max(), -60)) / _RANGE_DB).clip(0, 1) ** 1.5)
