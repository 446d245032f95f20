"""Cutting a recording's words into utterances that have no times, as mwerSegmenter does."""

import numpy as np
import polars as pl

# Among cuts with equally few errors, the one at the longest pause wins.
_EDIT = 1000
_PAUSE_STEPS = 100
_LONG_PAUSE_SECONDS = 2.0


def utterance_of_words(references: pl.Series, words: pl.Series, pauses: pl.Series) -> pl.Series:
    """For each word, the number of the reference that it goes to, for the fewest errors.

    `pauses` has the seconds of silence before each word.
    """
    vocabulary: dict[str, int] = {}

    def codes(texts: list[str]) -> list[int]:
        return [vocabulary.setdefault(text, len(vocabulary)) for text in texts]

    heard = np.array(codes(_plain(words).to_list()))
    places = np.arange(len(heard) + 1)
    # A score is its cost times `scale`, plus the place at which the current reference began.
    scale = len(places)
    edit = _EDIT * scale
    inserted = places * edit
    haste = 1 - np.clip(pauses.fill_null(np.inf).to_numpy() / _LONG_PAUSE_SECONDS, 0, 1)
    cutting = np.append((haste * _PAUSE_STEPS).astype(np.int64), 0) * scale

    scores, beginnings = inserted, []
    for number, reference in enumerate(_plain(references).str.extract_all(r"\S+").to_list()):
        if number:
            scores = scores // scale * scale + cutting + places
            scores = np.minimum.accumulate(scores - inserted) + inserted
        for word in codes(reference):
            after = scores + edit
            after[1:] = np.minimum(after[1:], scores[:-1] + edit * (heard != word))
            scores = np.minimum.accumulate(after - inserted) + inserted
        beginnings.append((scores % scale).astype(np.int32))

    cuts = [len(heard)]
    for began in reversed(beginnings):
        cuts.append(int(began[cuts[-1]]))
    return pl.Series(np.repeat(np.arange(len(references)), np.diff(cuts[::-1])))


def _plain(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\p{P}", "")
