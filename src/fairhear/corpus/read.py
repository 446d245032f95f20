"""`fairhear.read`."""

from typing import Unpack

import polars as pl

from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import ReadOptions, Source


def read(path: Source, **reading: Unpack[ReadOptions]) -> pl.DataFrame:
    """The corpus at `path`, in any format, as a table with a row per utterance."""
    return load_corpus(path, hyp=None, missing=None, **reading).table
