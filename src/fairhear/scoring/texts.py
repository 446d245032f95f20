"""Operations on a column of texts that the other modules share."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np
import polars as pl

T = TypeVar("T")

# What `str.split` splits on, without the plain space.
_ODD_SPACES = r"\t-\r\x1c-\x1f\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
# Small enough to stay in the processor's cache and to share among threads.
_BATCH_BYTES = 2_000_000


def tidy(texts: pl.Series) -> pl.Series:
    """Words with one plain space between them."""
    odd = texts.str.contains(f"[{_ODD_SPACES}]")
    texts = change_where(texts, odd, lambda rows: rows.str.replace_all(f"[{_ODD_SPACES}]", " "))
    return texts.str.replace_all("  +", " ").str.strip_chars(" ")


def all_words(texts: pl.Series) -> pl.Series:
    """The words of every text, end to end."""
    words = tidy(texts).str.split(" ").explode()
    return words.filter(words != "")


def change_where(
    texts: pl.Series, mask: pl.Series, change: Callable[[pl.Series], pl.Series]
) -> pl.Series:
    """Apply a costly `change` to the masked rows only."""
    if not mask.any():
        return texts
    if mask.all(ignore_nulls=False):
        return change(texts).alias(texts.name)
    return texts.clone().scatter(mask.arg_true(), change(texts.filter(mask)))


def map_distinct(texts: pl.Series, change: Callable[[str], str]) -> pl.Series:
    """Apply a Python function once to each distinct text."""
    old = texts.drop_nulls().unique(maintain_order=True)
    return texts.replace(old, pl.Series([change(text) for text in old.to_list()], dtype=pl.String))


def map_characters(texts: pl.Series, change: Callable[[str], str]) -> pl.Series:
    """Apply a Python function once to each distinct character beyond ASCII."""
    codes = np.frombuffer(texts.str.join("").item().encode("utf-32-le"), dtype=np.uint32)
    present = np.flatnonzero(np.bincount(codes[codes > 127]))
    changes = {old: new for old in map(chr, present.tolist()) if (new := change(old)) != old}
    return texts.str.replace_many(changes) if changes else texts


def beyond_ascii(texts: pl.Series) -> pl.Series:
    return texts.str.len_bytes() != texts.str.len_chars()


def contains_wide(texts: pl.Series, pattern: str) -> pl.Series:
    """Search only the rows with characters beyond ASCII, since a pattern for those is slow."""
    found = beyond_ascii(texts)
    return change_where(found, found, lambda _: texts.filter(found).str.contains(pattern))


def map_batches(
    work: Callable[[pl.DataFrame], T], table: pl.DataFrame, *, parallel: bool = True
) -> Iterator[T]:
    """Apply `work` to runs of rows, in order, so that memory does not grow with the table."""
    row_bytes = pl.sum_horizontal(pl.col(pl.String).str.len_bytes().cast(pl.Int64)) + 16
    ends = table.select(row_bytes.cum_sum()).to_series().to_numpy()
    total = int(ends.max(initial=1))
    size = min(_BATCH_BYTES, max(_BATCH_BYTES // 8, total // pl.thread_pool_size() + 1))
    cuts = np.searchsorted(ends, np.arange(0, total, size))
    edges = [*np.unique(cuts).tolist(), table.height]
    batches = [table[start:stop] for start, stop in pairwise(edges)]
    if len(batches) == 1 or not parallel:
        yield from map(work, batches)
        return
    pool = ThreadPoolExecutor(pl.thread_pool_size())
    try:
        yield from pool.map(work, batches)
    finally:
        pool.shutdown(cancel_futures=True)
