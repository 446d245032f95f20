"""Split texts on white space and give each word a 64-bit key, without making Python strings."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numba import njit
from numpy.typing import NDArray

from fairhear.arrays import Indices

Bytes = NDArray[np.uint8]
Keys = NDArray[np.uint64]

SPACE = 0x20
MIXER = np.uint64(0x9E3779B97F4A7C15)
_EIGHT_SPACES = np.uint64(0x2020202020202020)
_FIRST_BYTES = np.array([256**size - 1 for size in range(9)], np.uint64)
_PADDING = 16
_BLOCK = 256


class Texts(NamedTuple):
    """UTF-8 with plain spaces only. Row `r` starts at `starts[r]` and ends with a space."""

    data: Bytes
    starts: Indices


class Tokens(NamedTuple):
    """Row `r` has the words `keys[starts[r]:starts[r + 1]]`."""

    keys: Keys
    starts: Indices


def as_bytes(texts: pl.Series) -> Texts:
    joined = texts.str.join(" ").cast(pl.Binary).item()
    starts = np.zeros(len(texts) + 1, np.int64)
    np.cumsum(texts.str.len_bytes().to_numpy() + 1, out=starts[1:])
    return Texts(_with_plain_spaces(np.frombuffer(joined, dtype=np.uint8)), starts)


def tokenize(texts: pl.Series | Texts) -> Tokens:
    plain = texts if isinstance(texts, Texts) else as_bytes(texts)
    # The eight bytes that begin at each position.
    chunks: Keys = np.ndarray(plain.data.size - 7, "<u8", buffer=plain.data, strides=(1,))
    return Tokens(*_hash_words(plain, chunks))


@njit(cache=True, nogil=True)
def _with_plain_spaces(text: Bytes) -> Bytes:
    """A padded copy in which every byte of what `str.split` splits on is a space."""
    plain = np.empty(text.size + _PADDING, np.uint8)
    plain[text.size :] = SPACE
    for at in range(text.size):
        control = (np.uint8(text[at] - 0x09) < 5) | (np.uint8(text[at] - 0x1C) < 4)
        plain[at] = np.uint8(SPACE) if control else text[at]
    # Blocks are tested without branches, which the compiler vectorises. Few need a closer look.
    for start in range(0, text.size, _BLOCK):
        stop, leads = min(start + _BLOCK, text.size), np.uint8(0)
        for unsigned in range(np.uint64(start), np.uint64(stop)):
            leads = np.uint8(leads | _may_lead_space(text[unsigned]))
        for at in range(start, stop if leads else start):
            if _may_lead_space(text[at]):
                for inside in range(at, at + _wide_space_size(text, at)):
                    plain[inside] = SPACE
    return plain


@njit(cache=True, nogil=True)
def _may_lead_space(byte: np.uint8) -> bool:
    return bool((byte == np.uint8(0xC2)) | (np.uint8(byte - 0xE1) < np.uint8(3)))


@njit(cache=True, nogil=True)
def _wide_space_size(text: Bytes, at: int) -> int:
    """Bytes in the white space beyond ASCII that starts here, or 0."""
    code, size = decode(text, at)
    others = (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    return size if 0x2000 <= code <= 0x200A or code in others else 0


@njit(cache=True, nogil=True)
def decode(text: Bytes, at: int) -> tuple[np.int64, int]:
    """The character beyond ASCII that starts here, and its size in bytes."""
    lead = np.int64(text[at])
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for later in range(at + 1, at + size):
        code = code << 6 | np.int64(text[later]) & 0x3F
    return code, size


@njit(cache=True, nogil=True)
def code_points(texts: Texts, row: int, codes: Indices) -> int:
    """Put a row's characters in `codes`, with single spaces between words. Returns how many."""
    count, at, after_space = 0, texts.starts[row], True
    while at < texts.starts[row + 1]:
        code, size = np.int64(texts.data[np.uint64(at)]), 1
        if code >= 0x80:
            code, size = decode(texts.data, at)
        codes[np.uint64(count)] = code
        count += 1 - (after_space & (code == SPACE))
        at, after_space = at + size, code == SPACE
    return max(count - 1, 0)


@njit(cache=True, nogil=True)
def longest_row(texts: Texts) -> int:
    longest = 0
    for row in range(1, texts.starts.size):
        longest = max(longest, texts.starts[row] - texts.starts[row - 1])
    return longest


@njit(cache=True, nogil=True)
def _hash_words(texts: Texts, chunks: Keys) -> tuple[Keys, Indices]:
    """No branch depends on the length of a word up to 16 bytes: it would often be mispredicted."""
    keys = np.empty(texts.starts[-1] // 2 + 1, np.uint64)
    starts = np.zeros(texts.starts.size, np.int64)
    ends = np.empty(longest_row(texts) + 1, np.int64)
    count = 0
    for row in range(1, starts.size):
        start, spaces = texts.starts[row - 1], 0
        # Unsigned indices spare Numba's test for negative ones.
        for at in range(np.uint64(start), np.uint64(texts.starts[row])):
            ends[np.uint64(spaces)] = at
            spaces += texts.data[at] == SPACE
        for space in range(spaces):
            end = ends[space]
            rest = _chunk(chunks, start + 8, end)
            if end - start > 16:
                for later in range(start + 16, end, 8):
                    rest = _mix(rest) ^ _chunk(chunks, later, end)
            keys[np.uint64(count)] = _chunk(chunks, start, end) ^ _mix(rest)
            count += end > start
            start = end + 1
        starts[row] = count
    return keys[:count], starts


@njit(cache=True, nogil=True, inline="always")
def _chunk(chunks: Keys, start: int, end: int) -> np.uint64:
    """Up to eight bytes of a word. None of them is zero, so the length shows too."""
    size = np.uint64(min(max(end - start, 0), 8))
    return np.uint64((chunks[np.uint64(start)] ^ _EIGHT_SPACES) & _FIRST_BYTES[size])


@njit(cache=True, nogil=True, inline="always")
def _mix(bits: np.uint64) -> np.uint64:
    bits = (bits ^ bits >> np.uint64(32)) * MIXER
    bits = (bits ^ bits >> np.uint64(29)) * MIXER
    return bits ^ bits >> np.uint64(32)
