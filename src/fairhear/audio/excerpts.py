"""A row's sound, small enough to put in a page."""

import io

import polars as pl
import soundfile

from fairhear.audio.clips import clips
from fairhear.audio.signal import Samples
from fairhear.errors import InputError

RATE = 16_000
_MOST_SECONDS = 30


def samples_of(row: pl.DataFrame) -> Samples | None:
    """None without readable audio: the rest of an example is still worth showing."""
    try:
        return clips(row)[0].load(RATE)
    except InputError:
        return None


def as_mp3(samples: Samples | None) -> bytes | None:
    if samples is None:
        return None
    sound = io.BytesIO()
    soundfile.write(sound, samples[: _MOST_SECONDS * RATE], RATE, format="MP3")
    return sound.getvalue()
