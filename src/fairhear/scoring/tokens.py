"""Split texts on white space and give each word a 64-bit key, without making Python strings."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

Keys = NDArray[np.uint64]
Indices = NDArray[np.int64]

_SEED = np.uint64(0x243F6A8885A308D3)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_IS_ASCII_SPACE = np.array([code < 128 and chr(code).isspace() for code in range(256)])


class Tokens(NamedTuple):
    """Row `r` has the words `keys[starts[r]:starts[r + 1]]`."""

    keys: Keys
    starts: Indices


def tokenize(texts: pl.Series) -> Tokens:
    joined = texts.str.join("").cast(pl.Binary).item()
    sizes = texts.str.len_bytes().to_numpy().astype(np.int64)
    return Tokens(*_hash_words(np.frombuffer(joined, dtype=np.uint8), sizes))


@njit(cache=True, nogil=True)
def _wide_space_size(text: NDArray[np.uint8], at: int) -> int:
    """Bytes in the white space beyond ASCII that starts here, or 0."""
    lead = np.int64(text[at])
    if lead == 0xC2:
        return 2 if text[at + 1] == 0x85 or text[at + 1] == 0xA0 else 0
    if not 0xE1 <= lead <= 0xE3:
        return 0
    code = (
        (lead & 0x0F) << 12 | (np.int64(text[at + 1]) & 0x3F) << 6 | np.int64(text[at + 2]) & 0x3F
    )
    if 0x2000 <= code <= 0x200A or code in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000):
        return 3
    return 0


@njit(cache=True, nogil=True)
def _hash_words(text: NDArray[np.uint8], sizes: Indices) -> tuple[Keys, Indices]:
    keys = np.empty(text.size // 2 + sizes.size + 1, np.uint64)
    starts = np.zeros(sizes.size + 1, np.int64)
    count = at = 0
    for row in range(sizes.size):
        end = at + sizes[row]
        key, inside = _SEED, False
        while at < end:
            byte = text[np.uint64(at)]
            space = _IS_ASCII_SPACE[byte]
            if byte >= 0xC2:
                size = _wide_space_size(text, at)
                space = size > 0
                at += max(size - 1, 0)
            # Always store, and advance at a word's end: a branch there is mispredicted every word.
            keys[np.uint64(count)] = key
            count += space & inside
            key = (key ^ np.uint64(byte)) * _MIXER
            key = _SEED if space else key << np.uint64(29) | key >> np.uint64(35)
            inside = not space
            at += 1
        keys[count] = key
        count += inside
        starts[row + 1] = count
    return keys[:count], starts
