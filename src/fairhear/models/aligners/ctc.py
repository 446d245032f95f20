"""A transcript set against a CTC model's output: its loss, and its alignment by tokens."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fairhear.models.aligners.alignment import NO_SPELLING, NOT_ALIGNED, SILENCE, Alignment
from fairhear.models.source import Model
from fairhear.runtime.cache import Entry

# CTC marks a token with a spike. The frames after it carry its sound, up to a pause.
_LONGEST_TOKEN = 0.2


class CtcAlignment(NamedTuple):
    """`loss` is per token, and NaN for a text that the model cannot spell.

    `unsure` is 1 less the confidence of the model's own transcript.
    """

    loss: float
    unsure: float
    alignment: Alignment


class CtcAligner:
    def __init__(self, model: Model) -> None:
        from fairhear.models.recognisers.ctc import CtcVocabulary

        self._vocabulary = vocabulary = CtcVocabulary(model)
        self._length = cache(lambda word: len(vocabulary.encode(word) or ()))

    def __call__(self, frames: Entry, text: str) -> CtcAlignment:
        emissions, blank = frames["emissions"].astype(np.float32), self._vocabulary.blank
        spikes = emissions.max(axis=1)[emissions.argmax(axis=1) != blank]
        unsure = 1 - float(np.exp(spikes).mean()) if len(spikes) else np.nan
        if (tokens := self._vocabulary.encode(text)) is None:
            return CtcAlignment(np.nan, unsure, Alignment.failed(NO_SPELLING, text))
        names, words = self._vocabulary.names(tokens), self._words(text.split(), len(tokens))
        return CtcAlignment(
            ctc_loss(emissions, tokens, blank) / max(len(tokens), 1),
            unsure,
            align_tokens(emissions, frames["emission_times"], tokens, names, blank, words),
        )

    def loss(self, frames: Entry, text: str) -> float:
        """Of the whole text. NaN if the model cannot spell it."""
        tokens = self._vocabulary.encode(" ".join(text.split()))
        blank = self._vocabulary.blank
        return np.nan if tokens is None else ctc_loss(frames["emissions"], tokens, blank)

    def _words(self, words: list[str], tokens: int) -> list[tuple[str, range]]:
        """Each word's places among the tokens, unless words are spelt otherwise in company."""
        lengths = [self._length(word) for word in words]
        spaces = tokens - sum(lengths)
        if spaces not in (0, len(words) - 1) or not all(lengths):
            return []
        gap = 1 if spaces else 0
        starts = accumulate((length + gap for length in lengths), initial=0)
        return [(w, range(at, at + n)) for w, n, at in zip(words, lengths, starts, strict=False)]


def align_tokens(
    emissions: NDArray[np.floating],
    times: NDArray[np.float64],
    tokens: Sequence[int],
    names: Sequence[str],
    blank: int,
    words: Sequence[tuple[str, range]] = (),
) -> Alignment:
    """The likeliest path that spells `tokens`. `emissions` are log probabilities by frame.

    Each of `words` comes with its places in `tokens`.
    """
    states, scores = _with_blanks(tokens, blank), emissions.astype(np.float32)
    score, path = _walk(scores, states, True)
    if not np.isfinite(score):
        return Alignment.failed(NOT_ALIGNED)
    spike = path % 2 == 1
    last_spike = np.maximum.accumulate(np.where(spike, times, -np.inf))
    token = np.where(times - last_spike <= _LONGEST_TOKEN + 1e-6, (path - 1) // 2, -1)
    bounds = np.array([(2 * at.start + 1, 2 * at.stop) for _, at in words], np.intp).reshape(-1, 2)
    ends = np.append(times, 2 * times[-1] - times[max(len(times) - 2, 0)])
    return Alignment(
        times,
        np.array([*names, SILENCE])[token],
        np.array([word for word, _ in words], np.str_),
        ends[np.searchsorted(path, bounds)],
        regrets=scores.max(axis=1) - scores[np.arange(len(path)), states[path]],
    )


def ctc_loss(emissions: NDArray[np.floating], tokens: Sequence[int], blank: int) -> float:
    """Minus the log probability of the transcript; infinite if it does not fit in the frames."""
    return -float(_walk(emissions.astype(np.float32), _with_blanks(tokens, blank), False)[0])


def _with_blanks(tokens: Sequence[int], blank: int) -> NDArray[np.int64]:
    states = np.full(2 * len(tokens) + 1, blank, np.int64)
    states[1::2] = tokens
    return states


@njit(cache=True, nogil=True)
def _walk(
    emissions: NDArray[np.float32], states: NDArray[np.int64], best_only: bool
) -> tuple[float, NDArray[np.int64]]:
    """The best path's score and states (Viterbi), or the sum over all paths (forward)."""
    frames, count = len(emissions), len(states)
    moves = np.zeros((frames if best_only else 0, count), np.int8)
    scores = np.full(count, -np.inf)
    scores[0] = 0
    for frame in range(frames):
        for state in range(count - 1, -1, -1):
            # Skipping the blank between two equal tokens would merge them.
            reach = 2 if state >= 2 and states[state] != states[state - 2] else min(state, 1)
            total = scores[state]
            for move in range(1, reach + 1):
                if not best_only:
                    total = np.logaddexp(total, scores[state - move])
                elif scores[state - move] > total:
                    total, moves[frame, state] = scores[state - move], move
            scores[state] = total + emissions[frame, states[state]]

    path = np.zeros(len(moves), np.int64)
    if not best_only:
        return (np.logaddexp(scores[-1], scores[-2]) if count > 1 else scores[0]), path
    state = count - 2 if count > 1 and scores[-2] > scores[-1] else count - 1
    score = scores[state]
    for frame in range(frames - 1, -1, -1):
        path[frame] = state
        state -= moves[frame, state]
    return score, path
