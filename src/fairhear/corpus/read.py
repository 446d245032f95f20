"""`fairhear.read`."""

from dataclasses import dataclass

import polars as pl

from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import Reading, Source
from fairhear.options import command


@dataclass(frozen=True)
class ReadOptions(Reading):
    """A corpus in any format, as a table with a row per utterance."""

    path: Source
    """One or more corpora: folders, manifests or tables."""


@command(ReadOptions)
def read(options: ReadOptions) -> pl.DataFrame:
    return load_corpus(options.path, options).table
