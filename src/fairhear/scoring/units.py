"""What is counted: words, or characters in scripts that put no spaces between words."""

from functools import cache

import numpy as np
import polars as pl
import regex
from numba import njit

from fairhear.arrays import Mask
from fairhear.scoring.edits.tokens import SPACE, Bytes, Texts, as_bytes, decode
from fairhear.scoring.texts import change_where, contains_wide, tidy

VISIBLE_SPACE = "␣"

# Korean and Tibetan are absent: one has spaces, the other a mark after each syllable.
UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}ー〆\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"\p{Tai_Tham}\p{New_Tai_Lue}\p{Tai_Le}\p{Tai_Viet}\p{Javanese}\p{Balinese}\p{Yi}]"
)
# None of them lies beyond the fourth plane, or takes under three bytes.
_CODES, _THREE_BYTES = 0x40000, 0xE0
_BLOCK = 256


def has_unspaced(texts: pl.Series) -> pl.Series:
    return contains_wide(texts, UNSPACED)


def unspaced_rows(texts: Texts) -> Mask:
    """The same, far faster, for texts that are bytes already."""
    if texts.data.max() < _THREE_BYTES:
        return np.zeros(len(texts.starts) - 1, bool)
    return _rows_with(texts, _unspaced_codes())


def split_unspaced(texts: pl.Series) -> pl.Series:
    """Make a word of each character in an unspaced script. Other scripts keep their words."""
    return change_where(texts, has_unspaced(texts), _split_rows)


def _split_rows(rows: pl.Series) -> pl.Series:
    lines = _set_apart(as_bytes(rows), _unspaced_codes()).tobytes()
    return pl.Series([lines]).cast(pl.String).str.split("\n").explode()


@cache
def _unspaced_codes() -> Mask:
    everything = np.arange(_CODES, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    found = np.zeros(0x110000, bool)
    for run in regex.finditer(f"{UNSPACED}+", everything):
        found[run.start() : run.end()] = True
    return found


@njit(cache=True, nogil=True)
def _rows_with(texts: Texts, codes: Mask) -> Mask:
    data, starts = texts
    found, row, at = np.zeros(len(starts) - 1, np.bool_), 0, 0
    while at < starts[-1]:
        stop, highest = min(at + _BLOCK, starts[-1]), np.uint8(0)
        for unsigned in range(np.uint64(at), np.uint64(stop)):
            highest = max(highest, data[unsigned])
        while highest >= _THREE_BYTES and at < stop:
            if data[at] >= _THREE_BYTES and codes[decode(data, at)[0]]:
                while starts[row + 1] <= at:
                    row += 1
                found[row], at = True, starts[row + 1] - 1
            at += 1
        at = max(at, stop)
    return found


@njit(cache=True, nogil=True)
def _set_apart(texts: Texts, codes: Mask) -> Bytes:
    """A line for each row, with one space between its words. Each of `codes` is a word."""
    data, starts = texts
    lines, size = np.empty(2 * len(data), np.uint8), 0
    for row in range(len(starts) - 1):
        at, first, has_ended = starts[row], size, False
        while at < starts[row + 1]:
            if data[at] == SPACE:
                at, has_ended = at + 1, True
                continue
            code, length = decode(data, at) if data[at] >= 0x80 else (np.int64(0), 1)
            lines[size] = SPACE
            size += (has_ended or codes[code]) and size > first
            for byte in range(4):
                lines[np.uint64(size + byte)] = data[np.uint64(at + byte)]
            at, size, has_ended = at + length, size + length, codes[code]
        lines[size] = ord("\n")
        size += 1
    return lines[: size - 1]


def _space_out(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all("", " ").str.strip_chars(" ")


def _without_spaces(texts: pl.Series) -> pl.Series:
    return texts.str.replace_all(" ", "", literal=True)


def drop_needless_spaces(pair: pl.DataFrame) -> pl.DataFrame:
    """CER counts the spaces between words, unless the reference's script does without them."""
    unspaced = has_unspaced(pair.to_series())
    return pl.DataFrame(
        [change_where(side, unspaced, lambda rows: _without_spaces(tidy(rows))) for side in pair]
    )


def split_characters(texts: pl.Series) -> pl.Series:
    return _space_out(tidy(texts).str.replace_all(" ", VISIBLE_SPACE, literal=True))
