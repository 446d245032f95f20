"""A model as a function of audio in memory, for a program that serves it. Nothing is cached."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress
from threading import Lock

import numpy as np
import polars as pl
import soxr
from numpy.typing import ArrayLike

from fairhear.audio.clip_map import Outputs
from fairhear.audio.errors import AudioError
from fairhear.audio.signal import Samples
from fairhear.errors import InputError
from fairhear.models.devices import full_float32
from fairhear.models.inference import loaded, running
from fairhear.models.outputs import Reducer
from fairhear.models.precision import settled_precision
from fairhear.models.protocols import Window
from fairhear.models.routed import Routed
from fairhear.models.router import BaseOutputs
from fairhear.models.source import Model, find_recogniser
from fairhear.options import FilePath

_RATE = 16_000


def recogniser(
    model: FilePath, *, language: str = "auto", device: str = "auto", precision: str = "auto"
) -> Callable[[Sequence[ArrayLike]], list[tuple[str, float]]]:
    """Load whatever folder or name `--model` takes, such as the model that `fix` wrote.

    Returns a function from a list of 16 kHz mono arrays to (text, confidence) pairs.
    """
    source = find_recogniser(str(model))
    whole = Model(source, source.language if language == "auto" else language, device)
    whole = replace(whole, precision=settled_precision(precision, source, device, False))
    routed = Routed.read(whole) if source.family.is_routed else None
    first = (
        _started(routed.base, "transcript", "voice") if routed else _started(whole, "transcript")
    )
    second = _started(routed.tuned, "transcript") if routed else first

    def recognise(arrays: Sequence[ArrayLike]) -> list[tuple[str, float]]:
        clips = [_checked(each) for each in arrays]
        outputs = first(clips)
        heard = _pairs(outputs)
        if routed and clips:
            base = BaseOutputs.of(outputs)
            is_taken = routed.router.takes(base)
            again = _pairs(second(list(compress(clips, is_taken))))
            texts = pl.Series([text for text, _ in again], dtype=pl.String)
            kept = routed.router.keeps(base.rows(is_taken), texts, np.array([c for _, c in again]))
            for place, pair in compress(zip(np.flatnonzero(is_taken), again, strict=True), kept):
                heard[place] = pair
        return heard

    return recognise


def _pairs(outputs: Sequence[Outputs]) -> list[tuple[str, float]]:
    found = (each["transcript"] for each in outputs)
    return [(each["text"].item(), each["confidence"].item()) for each in found]


def _checked(array: ArrayLike) -> Samples:
    samples = np.asarray(array)
    if samples.ndim != 1 or samples.dtype.kind != "f" or not samples.size:
        raise InputError(
            "Give a list of clips, each a one-dimensional array of floats from -1 to 1 at 16 kHz. "
            f"One has the shape {samples.shape} and the type {samples.dtype}."
        )
    return samples.astype(np.float32)


def _started(model: Model, *wanted: str) -> Callable[[Sequence[Samples]], list[Outputs]]:
    with running(model):
        reducer = Reducer(loaded(model, True), model.source, wanted, Lock(), None, None)
    rate = reducer.network.rate

    def run(clips: Sequence[Samples]) -> list[Outputs]:
        if rate != _RATE:
            clips = [soxr.resample(samples, _RATE, rate) for samples in clips]
        with full_float32():
            found = list(reducer.of_samples([Window(samples) for samples in clips]))
        for error in (each for each in found if isinstance(each, AudioError)):
            raise InputError(str(error))
        return [each for each in found if not isinstance(each, AudioError)]

    return run
