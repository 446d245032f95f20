"""Align a whole recording once, and cut its hypothesis where the reference's turns meet.

The cuts lie on a best path, so the turns' errors, counted as any row's are, add up to the
recording's.
"""

from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Indices
from fairhear.corpus.joins.turns import Recordings
from fairhear.errors import InputError
from fairhear.scoring.choices import MARKERS, first_reading
from fairhear.scoring.edits.cuts import best_cuts, places_to_cut, word_starts
from fairhear.scoring.edits.distance import ERROR
from fairhear.scoring.edits.lattice import Costs, best_paths
from fairhear.scoring.edits.tokens import SPACE, Keys, Texts, Tokens, as_bytes, tokenize
from fairhear.scoring.normalize import Normalizer
from fairhear.scoring.normalize.markup import expand_markup, has_markup
from fairhear.scoring.texts import all_words, change_where
from fairhear.scoring.units import has_unspaced, split_unspaced

_KEEP_EVERY_WORD = ("none", "lower")
_FEWEST_ERRORS = Costs(ERROR + 1, ERROR, ERROR, 0, 0, 0, full_table=1 << 16)


class _Pieces(NamedTuple):
    """Tokens, and where each piece of the text begins among them: a turn, or a word as written."""

    keys: Keys
    first: Indices
    """With one more, for the end."""

    def between(self, start: int, stop: int) -> "_Pieces":
        first = self.first[start : stop + 1]
        return _Pieces(self.keys[first[0] : first[-1]], first - first[0])


class _Heard(NamedTuple):
    words: _Pieces
    written: Texts
    starts: Indices
    """The byte of each word in `written`, and of the end."""
    breaks: Floats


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
        with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
            references = self._spaced(_without_markup(recordings.turns))
            pending = pool.submit(self._by_text, references)
            if not self.normalizer.parallel:
                wait([pending])
            heard = self._heard(recordings)
            cut = partial(self._cut, recordings, pending.result(), heard)
            return np.concatenate(list(pool.map(cut, range(len(recordings.names)))))

    def _heard(self, recordings: Recordings) -> _Heard:
        spaced, written = self._spaced(recordings.heard), as_bytes(recordings.heard)
        starts = _starts_of_words(written, None if spaced is recordings.heard else spaced)
        breaks = np.zeros(len(starts))
        np.maximum.at(breaks, np.searchsorted(starts, recordings.places), recordings.breaks)
        return _Heard(self._by_word(spaced), written, starts, breaks)

    def _cut(self, recordings: Recordings, turns: _Pieces, heard: _Heard, number: int) -> Indices:
        """The byte at which each turn of one recording begins."""
        top, bottom = recordings.first_turns[number : number + 2]
        low, high = np.searchsorted(heard.starts, heard.written.starts[number : number + 2])
        ours, theirs = turns.between(top, bottom), heard.words.between(low, high)
        if self.normalizer.makes_choices:
            ours, theirs = _best_readings(ours, theirs)
        starts, breaks = heard.starts[low : high + 1], heard.breaks[low : high + 1]
        places, tolls = places_to_cut(heard.written, starts, theirs.first, breaks)
        expected = recordings.expected[top:bottom]
        due = np.where(expected < 0, -1, theirs.first[_nearest(starts, expected)])
        cuts = best_cuts(ours.keys, ours.first[:-1], theirs.keys, tolls, due)
        if not len(cuts):
            raise InputError(
                f"The recording {recordings.names[number]} is too long, and too unlike its "
                "hypothesis, to align. Check that they belong together, or split them."
            )
        return np.asarray(places[cuts])

    def _spaced(self, texts: pl.Series) -> pl.Series:
        """With a space after each character of a script that has none, if those are counted."""
        by_word = self.unit == "word" or (self.unit == "auto" and self.normalizer.name == "none")
        return texts if by_word or not has_unspaced(texts).any() else split_unspaced(texts)

    def _by_text(self, texts: pl.Series) -> _Pieces:
        if self.normalizer.name in _KEEP_EVERY_WORD and self.normalizer.fillers:
            return _Pieces(*tokenize(self.normalizer.apply(texts)))
        keys, first = self._by_word(texts)
        return _Pieces(keys, first[tokenize(texts).starts])

    def _by_word(self, texts: pl.Series) -> _Pieces:
        """Each word is normalised alone, so that its tokens can be traced to it."""
        if self.normalizer.name in _KEEP_EVERY_WORD and self.normalizer.fillers:
            keys = tokenize(self.normalizer.apply(texts)).keys
            return _Pieces(keys, np.arange(len(keys) + 1))
        written = all_words(texts)
        vocabulary = written.unique()
        known = tokenize(self.normalizer.apply(vocabulary))
        entries = written.cast(pl.Enum(vocabulary)).to_physical().to_numpy()
        sizes = np.diff(known.starts)[entries]
        first = np.concatenate([[0], np.cumsum(sizes)])
        places = np.repeat(known.starts[entries] - first[:-1], sizes) + np.arange(first[-1])
        return _Pieces(known.keys[places], first)


def _best_readings(*sides: _Pieces) -> list[_Pieces]:
    """Of each choice, the reading that fits the other side. As they are, if that is too much."""
    ours, theirs = (Tokens(side.keys, side.first[[0, -1]]) for side in sides)
    steps, too_large = best_paths(ours, theirs, _marker_keys(), _FEWEST_ERRORS)
    if too_large >= 0:
        return list(sides)
    chosen = (tokens[tokens >= 0] for tokens in steps[:, 2:].T)
    return [
        _Pieces(side.keys[kept], np.searchsorted(kept, side.first))
        for side, kept in zip(sides, chosen, strict=True)
    ]


@cache
def _marker_keys() -> Keys:
    return tokenize(pl.Series(MARKERS)).keys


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


def _starts_of_words(written: Texts, spaced: pl.Series | None) -> Indices:
    """The byte of `written` at which each word begins. `spaced` is that text with more spaces."""
    if spaced is None:
        return word_starts(written)
    apart = as_bytes(spaced)
    ours, theirs = (np.flatnonzero(each.data != SPACE) for each in (written, apart))
    return np.append(ours[np.searchsorted(theirs, word_starts(apart)[:-1])], written.starts[-1])


def _nearest(starts: Indices, places: Floats) -> Indices:
    """The number of the word whose start is nearest to each place."""
    return np.searchsorted(starts[:-1] + starts[1:], (2 * places).astype(np.int64), "right")
