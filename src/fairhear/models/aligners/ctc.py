"""A transcript set against a CTC model's output: its loss, and its alignment by tokens."""

from functools import cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from fairhear.models.aligners.alignment import NO_SPELLING, Alignment, align_tokens, ctc_loss
from fairhear.models.inference import Model
from fairhear.runtime.cache import Entry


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

        self._vocabulary = vocabulary = CtcVocabulary(model.source, model.language)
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

    def _words(self, words: list[str], tokens: int) -> list[tuple[str, range]]:
        """Each word's places among the tokens, unless words are spelt otherwise in company."""
        lengths = [self._length(word) for word in words]
        spaces = tokens - sum(lengths)
        if spaces not in (0, len(words) - 1) or not all(lengths):
            return []
        starts = accumulate((length + bool(spaces) for length in lengths), initial=0)
        return [(w, range(at, at + n)) for w, n, at in zip(words, lengths, starts, strict=False)]
