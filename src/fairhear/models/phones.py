"""English phone labels by forced alignment, with PocketSphinx."""

from contextlib import nullcontext
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np

from fairhear.corpus.audio import Clip
from fairhear.models.alignment import NO_PRONUNCIATION, NOT_ALIGNED, SILENCE, Alignment
from fairhear.models.passes import Pass, Products
from fairhear.models.signal import Samples
from fairhear.runtime.workers import in_processes

_RATE = 16_000
_STEP = 0.01
# Wide beams, because a wrong transcript must be aligned in order to be valued.
_BEAMS = {"beam": 1e-200, "wbeam": 1e-200, "pbeam": 1e-200, "maxhmmpf": -1}


def phone_pass() -> Pass:
    recipe = ["pocketsphinx", version("pocketsphinx"), _BEAMS]
    return Pass("Aligning", {"phones": recipe}, lambda: nullcontext(_align_clip), in_processes)


def align_phones(samples: Samples, words: str) -> Alignment:
    """`words` are lower case and separated by spaces; `samples` are at 16 kHz."""
    if not words:
        return Alignment(np.zeros(1), np.array([SILENCE]))
    decoder = _decoder()
    unknown = [word for word in words.split() if decoder.lookup_word(word) is None]
    if unknown:
        return Alignment.failed(NO_PRONUNCIATION, " ".join(unknown))
    # Dither: digital silence is so unlike the model's silence that it derails the search.
    dither = np.random.default_rng(0).integers(-1, 2, len(samples))
    pcm = np.clip(np.round(samples * 32767) + dither, -32768, 32767).astype(np.int16).tobytes()
    try:
        decoder.set_align_text(words)
        _decode(decoder, pcm)
        decoder.set_alignment()
        _decode(decoder, pcm)
    except RuntimeError:
        _decoder.cache_clear()
        return Alignment.failed(NOT_ALIGNED)
    aligned = decoder.get_alignment()
    spoken = [word.name.partition("(")[0] for word in aligned if word.name[0] not in "<["]
    if spoken != words.split():
        return Alignment.failed(NOT_ALIGNED)
    phones = [(phone.start * _STEP, phone.name) for phone in aligned.phones()]
    names = [SILENCE if name.startswith("+") else name for _, name in phones]
    return Alignment(np.array([start for start, _ in phones]), np.array(names))


def _align_clip(clip: Clip, words: str) -> Products:
    return {"phones": align_phones(clip.load(_RATE), words).to_entry()}


def _decode(decoder: Any, pcm: bytes) -> None:
    # The noise estimate would otherwise carry over, and labels would depend on the clips' order.
    decoder.reinit_feat()
    decoder.start_utt()
    decoder.process_raw(pcm, full_utt=True)
    decoder.end_utt()


@cache
def _decoder() -> Any:
    from pocketsphinx import Decoder

    return Decoder(samprate=_RATE, lm=None, bestpath=False, loglevel="FATAL", **_BEAMS)
