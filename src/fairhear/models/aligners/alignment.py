"""Labels over time, and forced alignment of a CTC model's own tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numba import njit
from numpy.typing import NDArray

from fairhear.runtime.cache import Entry

SILENCE = "SIL"
NOT_ALIGNED = "the transcript cannot be aligned with the audio"
NO_ALIGNMENT = "no alignment was given"
OVERRUNS = "the alignment goes on after the last frame"
NO_PRONUNCIATION = "a word has no pronunciation"
NO_SPELLING = "a character is not in the model's vocabulary"
# Alignment needs memory for every frame and sound together.
LONGEST_SECONDS = 120
TOO_LONG = f"longer than {LONGEST_SECONDS} seconds"

# CTC marks a token with a spike. The frames after it carry its sound, up to a pause.
_LONGEST_TOKEN = 0.2


@dataclass(frozen=True)
class Alignment:
    """Each label lasts from its start, in seconds, to the next; or `failure` says why not.

    `word_spans` has the start and the end of each of `words`, where those are known. A CTC
    model's own alignment has `regrets`: how much likelier, in nats, its free choice is at a start.
    """

    starts: NDArray[np.float64]
    labels: NDArray[np.str_]
    words: NDArray[np.str_] = field(default_factory=lambda: np.zeros(0, np.str_))
    word_spans: NDArray[np.float64] = field(default_factory=lambda: np.zeros((0, 2)))
    failure: str = ""
    detail: str = ""
    regrets: NDArray[np.float32] = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def failed(cls, failure: str, detail: str = "") -> Alignment:
        return cls(np.zeros(0), np.zeros(0, np.str_), failure=failure, detail=detail)

    @classmethod
    def from_entry(cls, entry: Entry) -> Alignment:
        arrays = (entry[name] for name in ("starts", "labels", "words", "word_spans"))
        starts, labels, words, spans = arrays
        return cls(starts, labels, words, spans, str(entry["failure"]), str(entry["detail"]))

    def to_entry(self) -> Entry:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    def labels_at(self, times: NDArray[np.float64]) -> NDArray[np.str_]:
        return self.labels[np.maximum(np.searchsorted(self.starts, times, side="right") - 1, 0)]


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
