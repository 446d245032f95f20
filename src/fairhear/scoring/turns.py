"""Align a whole recording once, and cut its hypothesis where the reference's turns meet.

The cuts lie on a best path, so the turns' errors, counted as any row's are, add up to the
recording's.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from fairhear.arrays import Indices
from fairhear.corpus.joins.turns import Recordings
from fairhear.errors import InputError
from fairhear.scoring.choices import first_reading
from fairhear.scoring.edits.cuts import DEAREST_TOLL, INSIDE_A_WORD, best_cuts
from fairhear.scoring.edits.tokens import SPACE, Tokens, as_bytes, tokenize
from fairhear.scoring.normalize import Normalizer
from fairhear.scoring.normalize.markup import expand_markup, has_markup
from fairhear.scoring.texts import all_words, change_where
from fairhear.scoring.units import has_unspaced, split_unspaced

_KEEP_EVERY_WORD = ("none", "lower")
_SENTENCE_ENDS = np.frombuffer(b".?!", np.uint8)
_SENTENCE_BREAK = 0.5


class _Spoken(NamedTuple):
    tokens: Tokens
    first: Indices
    """For each word as written, and for the end, the number of its first token."""


@dataclass(frozen=True)
class TurnCutter:
    """What `load_corpus` needs to share a recording's words among its turns."""

    normalizer: Normalizer
    costs: str = "levenshtein"
    unit: str = "auto"

    @property
    def as_sclite(self) -> bool:
        return self.costs == "sclite"

    def __call__(self, recordings: Recordings) -> Indices:
        heard = self._spaced(recordings.heard)
        places = _places_of_words(recordings.heard, heard)
        turns = self._spoken(self._spaced(_without_markup(recordings.turns))).tokens
        words, first = self._spoken(heard)
        tolls = _tolls(recordings, places)
        # A word may be no token or several, so a gap between tokens may be several places or none.
        best = _cheapest(first, tolls)
        tolls = np.where(first[best] == np.arange(len(best)), tolls[best], INSIDE_A_WORD)
        expected = np.where(recordings.expected < 0, -1, first[_nearest(places, recordings)])

        def cut(number: int) -> Indices:
            rows = slice(*recordings.first_turns[number : number + 2])
            starts = turns.starts[rows.start : rows.stop + 1]
            low, high = words.starts[number : number + 2]
            cuts = best_cuts(
                turns.keys[starts[0] : starts[-1]],
                starts[:-1] - starts[0],
                words.keys[low:high],
                tolls[low : high + 1],
                np.where(expected[rows] < 0, -1, np.clip(expected[rows] - low, 0, high - low)),
            )
            if not len(cuts):
                raise InputError(
                    f"The recording {recordings.names[number]} is too long, and too unlike its "
                    "hypothesis, to align. Check that they belong together, or split them."
                )
            return np.asarray(places[best[low + cuts]])

        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            return np.concatenate(list(pool.map(cut, range(len(heard)))))

    def _spaced(self, texts: pl.Series) -> pl.Series:
        by_word = self.unit == "word" or (self.unit == "auto" and self.normalizer.name == "none")
        return texts if by_word or not has_unspaced(texts).any() else split_unspaced(texts)

    def _spoken(self, texts: pl.Series) -> _Spoken:
        """Word by word, so that each token can be traced to the word that it came from."""
        if self.normalizer.name in _KEEP_EVERY_WORD:
            tokens = tokenize(self.normalizer.apply(texts))
            return _Spoken(tokens, np.arange(len(tokens.keys) + 1))
        written = all_words(texts)
        vocabulary = written.unique()
        spoken = self.normalizer.apply(vocabulary)
        known = tokenize(first_reading(spoken) if self.normalizer.makes_choices else spoken)
        entries = written.cast(pl.Enum(vocabulary)).to_physical().to_numpy()
        sizes = np.diff(known.starts)[entries]
        first = np.concatenate([[0], np.cumsum(sizes)])
        keys = known.keys[
            np.repeat(known.starts[entries] - first[:-1], sizes) + np.arange(first[-1])
        ]
        return _Spoken(Tokens(keys, first[tokenize(texts).starts]), first)


def _without_markup(turns: pl.DataFrame) -> pl.Series:
    """The first of each set of sclite's alternatives."""
    if not turns["alternatives"].any():
        return turns["text"]
    marked = turns["alternatives"] & has_markup(turns["text"])
    ids = turns["id"].filter(marked)
    return change_where(
        turns["text"],
        marked,
        lambda texts: first_reading(expand_markup(texts, ids, lambda same: same, "levenshtein")),
    )


def _places_of_words(texts: pl.Series, spaced: pl.Series) -> Indices:
    """The byte of `texts` at which each word of `spaced`, which has more spaces, begins."""
    plain = as_bytes(spaced)
    inked = plain.data != SPACE
    begins = inked.copy()
    begins[1:] &= ~inked[:-1]
    if spaced is texts:
        return np.append(np.flatnonzero(begins), plain.starts[-1])
    plain = as_bytes(texts)
    return np.append(np.flatnonzero(plain.data != SPACE)[begins[inked]], plain.starts[-1])


def _tolls(recordings: Recordings, places: Indices) -> Indices:
    """For cutting before each word: least at a pause, a new voice or the end of a sentence."""
    before = as_bytes(recordings.heard).data[places - 2]
    breaks = np.isin(before, _SENTENCE_ENDS) * _SENTENCE_BREAK
    np.maximum.at(breaks, np.searchsorted(places, recordings.places), recordings.breaks)
    return ((1 - breaks) * DEAREST_TOLL).astype(np.int64)


def _cheapest(first: Indices, tolls: Indices) -> Indices:
    """For each gap between tokens, the word to cut before: the next one, if it is inside a word."""
    best = np.searchsorted(first, np.arange(first[-1] + 1))
    for word in np.flatnonzero(np.diff(first) == 0) + 1:
        if tolls[word] <= tolls[best[first[word]]]:
            best[first[word]] = word
    return best


def _nearest(places: Indices, recordings: Recordings) -> Indices:
    """The word before which each turn is expected."""
    return np.searchsorted((places[:-1] + places[1:]) / 2, recordings.expected)
