"""Where in a clip the speech and the pauses are, by energy alone."""

from itertools import pairwise

import numpy as np

from fairhear.arrays import Floats, Floats32, Mask

Samples = Floats32

LEVEL_STEP = 0.01
LONGEST_WINDOW = 30.0
_EARLIEST_CUT = 18.0
_SHORTEST_TAIL = 2.0
_PAUSE_STEPS = 20


def levels(samples: Samples, rate: int) -> Floats:
    """The level of each 10 ms, in dB below full scale."""
    step = round(rate * LEVEL_STEP)
    frames = np.resize(samples, (max(1, len(samples) // step), step))
    power = np.einsum("ij,ij->i", frames, frames).astype(np.float64) / step
    return np.asarray(10 * np.log10(power + 1e-10))


def is_speech(level: Floats) -> Mask:
    """Steps nearer to the clip's loud end than to its quiet end. At least one always is."""
    quiet, loud = np.percentile(level, [10, 95])
    # Digital silence must not drag the threshold under the room's noise.
    return np.asarray(level >= (max(quiet, loud - 50) + loud) / 2)


def leading_speech(samples: Samples, rate: int, seconds: float) -> Samples:
    """The first `seconds` from where speech starts: the wake word, in an assistant's traffic."""
    start = int(is_speech(levels(samples, rate)).argmax()) * round(rate * LEVEL_STEP)
    return samples[start : start + round(seconds * rate)]


def windows(samples: Samples, rate: int) -> list[slice]:
    """Pieces of at most 30 seconds that cover the clip, cut in its quietest moments."""
    cuts = [0]
    step = round(rate * LEVEL_STEP)
    while len(samples) - cuts[-1] > LONGEST_WINDOW * rate:
        first = cuts[-1] + round(_EARLIEST_CUT * rate)
        last = round(min(cuts[-1] + LONGEST_WINDOW * rate, len(samples) - _SHORTEST_TAIL * rate))
        loudness = np.convolve(levels(samples[first:last], rate), np.ones(_PAUSE_STEPS), "valid")
        cuts.append(first + (int(loudness.argmin()) + _PAUSE_STEPS // 2) * step)
    return [slice(start, end) for start, end in pairwise([*cuts, len(samples)])]
