"""English phone labels by forced alignment, with PocketSphinx."""

import json
from contextlib import nullcontext
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from fairhear.audio.clip_map import ClipTask, Outputs, map_clips
from fairhear.audio.clips import Clip
from fairhear.audio.signal import Samples
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.aligners.alignment import NO_PRONUNCIATION, NOT_ALIGNED, SILENCE, Alignment
from fairhear.runtime.workers import in_processes

Lexicon = dict[str, list[list[str]]]

_RATE = 16_000
_STEP = 0.01
# Wide beams, because a wrong transcript must be aligned in order to be valued.
_BEAMS = {"beam": 1e-200, "wbeam": 1e-200, "pbeam": 1e-200, "maxhmmpf": -1}
_PHONES = (
    "AA AE AH AO AW AY B CH D DH EH ER EY F G HH IH IY JH K L M N NG OW OY P R S SH T TH UH UW "
    "V W Y Z ZH SIL"
)


def align_rows(
    table: pl.DataFrame, texts: list[str], lexicon: Lexicon
) -> tuple[list[Alignment | None], Ledger]:
    """Each row's alignment with its normalised text, or None for a row in the ledger."""
    # Only a row's own words go into its key, so a lexicon can grow without repeating work.
    jobs = [
        json.dumps([text, {w: _in_arpabet(w, lexicon[w]) for w in text.split() if w in lexicon}])
        for text in texts
    ]
    recipe = ["pocketsphinx", version("pocketsphinx"), _BEAMS]
    task = ClipTask("Aligning", {"phones": recipe}, lambda: nullcontext(_align_clip), in_processes)
    results, ledger = map_clips(task, table, jobs)
    return [Alignment.from_entry(row["phones"]) if row else None for row in results], ledger


def align_phones(samples: Samples, text: str, lexicon: Lexicon | None = None) -> Alignment:
    """`text` is lower-case words separated by spaces; `samples` are at 16 kHz."""
    if not text:
        return Alignment(np.zeros(1), np.array([SILENCE]))
    decoder, words = _decoder(), text.split()
    entries = [_add(decoder, lexicon[w]) if lexicon and w in lexicon else w for w in words]
    if unknown := [entry for entry in entries if decoder.lookup_word(entry) is None]:
        return Alignment.failed(NO_PRONUNCIATION, " ".join(unknown))
    # Dither: digital silence is so unlike the model's silence that it derails the search.
    dither = np.random.default_rng(0).integers(-1, 2, len(samples))
    pcm = np.clip(np.round(samples * 32767) + dither, -32768, 32767).astype(np.int16).tobytes()
    try:
        decoder.set_align_text(" ".join(entries))
        _decode(decoder, pcm)
        decoder.set_alignment()
        _decode(decoder, pcm)
    except RuntimeError:
        _decoder.cache_clear()
        return Alignment.failed(NOT_ALIGNED)
    aligned = decoder.get_alignment()
    spoken = [(w.name, w.start, w.start + w.duration) for w in aligned if w.name[0] not in "<["]
    if [name.partition("(")[0] for name, *_ in spoken] != entries:
        return Alignment.failed(NOT_ALIGNED)
    phones = [(phone.start, phone.name) for phone in aligned.phones()]
    return Alignment(
        _STEP * np.array([start for start, _ in phones]),
        np.array([SILENCE if name.startswith("+") else name for _, name in phones]),
        np.array(words),
        _STEP * np.array([span for _, *span in spoken]),
    )


def pronounced(text: str) -> str:
    """Its phones, with spaces between. A word that the dictionary lacks gives its letters."""
    return " ".join(_decoder().lookup_word(word) or " ".join(word.upper()) for word in text.split())


def _in_arpabet(word: str, pronunciations: list[list[str]]) -> list[list[str]]:
    unstressed = [[phone.upper().rstrip("012") for phone in each] for each in pronunciations]
    if unknown := {phone for each in unstressed for phone in each} - set(_PHONES.split()):
        raise InputError(
            f"The lexicon gives {word} the phone {min(unknown)}, and the English aligner knows "
            f"only {_PHONES}. Use those, or bring your own --alignments."
        )
    return unstressed


def _add(decoder: Any, pronunciations: list[list[str]]) -> str:
    """An entry named after its sounds, which leaves the dictionary's own words as they are."""
    name = "".join(f"={'_'.join(phones)}" for phones in pronunciations)
    if decoder.lookup_word(name) is None:
        for number, phones in enumerate(pronunciations, 1):
            decoder.add_word(name if number == 1 else f"{name}({number})", " ".join(phones))
    return name


def _align_clip(clip: Clip, job: str) -> Outputs:
    return {"phones": align_phones(clip.load(_RATE), *json.loads(job)).to_entry()}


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
