"""Labels over time, and the reasons why an utterance may have none."""

from __future__ import annotations

from dataclasses import dataclass, field
from operator import itemgetter

import numpy as np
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
        starts, labels, words, spans = itemgetter("starts", "labels", "words", "word_spans")(entry)
        return cls(starts, labels, words, spans, str(entry["failure"]), str(entry["detail"]))

    def to_entry(self) -> Entry:
        return {name: np.asarray(value) for name, value in vars(self).items()}

    def labels_at(self, times: NDArray[np.float64]) -> NDArray[np.str_]:
        return self.labels[np.maximum(np.searchsorted(self.starts, times, side="right") - 1, 0)]
