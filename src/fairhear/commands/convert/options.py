"""The options of `convert`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.corpus.options import OfCorpus
from fairhear.options import FilePath, Format, path


@dataclass(frozen=True, kw_only=True)
class ConvertOptions(OfCorpus):
    """Write a corpus in another format, keeping its metadata."""

    out: Annotated[FilePath, path("PATH")]
    """The file or folder to write."""
    to: Format = None
    """kaldi, nemo, lhotse, audiofolder, csv, tsv, xlsx, json, jsonl, parquet or text. Otherwise
    it follows from the name.
    """
