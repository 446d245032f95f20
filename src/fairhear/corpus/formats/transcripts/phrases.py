"""From a recogniser's phrases, tokens and ways of writing time, to words."""

import math
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate
from statistics import fmean
from typing import Any

from fairhear.corpus.formats.transcripts.words import Word

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d+(?:\.\d+)?)")
_ISO_DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_PAUSE_SECONDS = 0.5
# A channel repeats another if they share this much of their words, each within the same seconds.
_ECHO, _ECHO_UNTIMED, _SAME_MOMENT_SECONDS = 0.6, 0.85, 2


def number(value: Any, unit: float = 1) -> float | None:
    """Also of seconds as text (`1.5s`, `PT1M2S`, `0:01:02.5`), or as Protobuf's two parts."""
    if value is None or value == "":
        return None
    if isinstance(value, dict):
        return float(value.get("seconds", 0)) + float(value.get("nanos", 0)) / 1e9
    if isinstance(value, str):
        if parts := _CLOCK.fullmatch(value) or _ISO_DURATION.fullmatch(value):
            hours, minutes, seconds = map(float, parts.groups("0"))
            return 3600 * hours + 60 * minutes + seconds
        value = value.removesuffix("s")
    return round(float(value) * unit, 9) if math.isfinite(float(value)) else None


def phrase(whole: Word, pieces: Sequence[Word]) -> Iterator[Word]:
    """The phrase's words as it writes them, with the times of its pieces where those match.

    Pieces may be parts of words, or lack punctuation. Where the phrase has no text, they serve.
    """
    texts = whole.word.split()
    if not texts:
        texts = [piece.word.strip() for piece in pieces]
    if len(texts) == len(pieces):
        for text, piece in zip(texts, pieces, strict=True):
            sure = whole.confidence if piece.confidence is None else piece.confidence
            speaker = piece.speaker or whole.speaker
            yield Word(text, piece.start, piece.end, sure, speaker, whole.side)
        return
    ours, theirs = _letters_before(texts), _letters_before([piece.word for piece in pieces])
    if not pieces or ours[-1] != theirs[-1]:
        yield _covering(whole._replace(word=" ".join(texts)), pieces)
        return
    for at, text in enumerate(texts):
        first, stop = bisect_right(theirs, ours[at]) - 1, bisect_left(theirs, ours[at + 1])
        yield _covering(whole._replace(word=text, start=None, end=None), pieces[first:stop])


def _letters_before(texts: Sequence[str]) -> list[int]:
    return [0, *accumulate(sum(map(str.isalnum, text)) for text in texts)]


def _covering(word: Word, pieces: Sequence[Word]) -> Word:
    confidences = [piece.confidence for piece in pieces if piece.confidence is not None]
    return word._replace(
        start=min((piece.start for piece in pieces if piece.start is not None), default=word.start),
        end=max((piece.end for piece in pieces if piece.end is not None), default=word.end),
        confidence=fmean(confidences) if confidences else word.confidence,
        speaker=next((piece.speaker for piece in pieces if piece.speaker), word.speaker),
    )


def without_echoes(words: list[Word]) -> list[Word]:
    """Mono sound saved as stereo is transcribed twice, and not always alike."""
    if len(channels := _by_channel(words)) < 2:
        return words
    kept: dict[str | None, Counter[tuple[str, int]]] = {}
    for side, channel in channels.items():
        said: Counter[tuple[str, int]] = Counter(
            (text, int((word.start or 0) // _SAME_MOMENT_SECONDS))
            for word in channel
            for text in re.findall(r"\w+", word.word.lower())
        )
        # Without times, two people's long speeches share many words by chance.
        least = _ECHO_UNTIMED if channel[0].start is None else _ECHO
        shared = ((said & other).total() / (said | other).total() for other in kept.values())
        if not said or all(share < least for share in shared):
            kept[side] = said
    return [word for word in words if word.side in kept]


def in_order_of_time(words: list[Word]) -> list[Word]:
    """Channels merged phrase by phrase, so that two who talk at once are not shuffled together.

    A channel is a speaker, unless the recogniser says who is.
    """
    if len(_by_channel(words)) < 2:
        return [word._replace(side=None) for word in words]
    words = [word._replace(speaker=word.speaker or f"channel {word.side}") for word in words]
    if all(word.start is None for word in words):
        return words
    runs: list[list[Word]] = []
    for channel in _by_channel(words).values():
        last = None
        for word in channel:
            if last is None or _is_break(last, word):
                runs.append([])
            runs[-1].append(last := word)
    runs.sort(key=lambda run: run[0].start or 0)
    return [word for run in runs for word in run]


def _by_channel(words: list[Word]) -> dict[str | None, list[Word]]:
    channels: dict[str | None, list[Word]] = {}
    for word in words:
        channels.setdefault(word.side, []).append(word)
    return channels


def _is_break(last: Word, word: Word) -> bool:
    if word.start is None or last.end is None:
        return False
    return word.start - last.end >= _PAUSE_SECONDS or last.word.endswith((".", "?", "!"))
