"""Where a recogniser loops: a word five times running, or a phrase three times."""

import re

import numpy as np
import polars as pl
from numba import njit

from fairhear.arrays import Indices
from fairhear.scoring.edits.tokens import Tokens, tokenize
from fairhear.scoring.units import split_unspaced

_LONGEST_PHRASE = 30
# After the first time. "Zero zero zero zero" is real speech.
_FEWEST_REPEATED = 4
_WITHIN_A_WORD = re.compile(r"(\S{1,10}?)\1{9}")
_FEWEST_FOR_A_FAILURE = 8


def has_loop(texts: pl.Series) -> pl.Series:
    """However short, and also a few letters ten times."""
    within = pl.Series([bool(_WITHIN_A_WORD.search(text)) for text in texts], dtype=pl.Boolean)
    return within | pl.Series(_looped_words(tokenize(split_unspaced(texts))) > 0)


def mostly_loops(texts: pl.Series) -> pl.Series:
    """Half of the words or more, so that the text failed as a whole."""
    tokens = tokenize(split_unspaced(texts.fill_null("")))
    looped = _looped_words(tokens)
    return pl.Series((looped >= _FEWEST_FOR_A_FAILURE) & (2 * looped >= np.diff(tokens.starts)))


@njit(cache=True, nogil=True)
def _looped_words(tokens: Tokens) -> Indices:
    counts = np.empty(tokens.starts.size - 1, np.int64)
    for row in range(counts.size):
        words = tokens.keys[tokens.starts[row] : tokens.starts[row + 1]]
        looped = np.zeros(words.size, np.bool_)
        for length in range(1, min(_LONGEST_PHRASE, words.size // 3) + 1):
            repeated, enough = 0, max(2 * length, _FEWEST_REPEATED)
            for at in range(length, words.size):
                repeated = repeated + 1 if words[at] == words[at - length] else 0
                if repeated >= enough:
                    looped[at + 1 - enough - length : at + 1] = True
        counts[row] = looped.sum()
    return counts
