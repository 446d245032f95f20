"""Turn transcripts into the words that were spoken."""

from collections.abc import Callable

import polars as pl

Normalize = str | Callable[[str], str]


def normalize_texts(
    texts: pl.Series, normalize: Normalize = "default", language: str = "en"
) -> pl.Series:
    """Each text as spoken words, separated by single spaces. A null stays null."""
    if callable(normalize):
        texts = texts.map_elements(normalize, return_dtype=pl.String)
    elif normalize != "none":
        texts = texts.str.to_lowercase().str.replace_all(r"<\S*>|\[\S*\]|[^\w']", " ")
    return texts.str.extract_all(r"\S+").list.join(" ")
