"""`fairhear.convert`, and the safe writing that other commands share with it."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import polars as pl

from fairhear import __version__
from fairhear.corpus.load import load_corpus
from fairhear.corpus.options import FilePath, ReadOptions, Source
from fairhear.corpus.save import Conversion
from fairhear.corpus.write import check_replaceable, format_for, write_corpus
from fairhear.runtime.files import atomic_path
from fairhear.table import has_speakers


def convert(
    corpus: Source, *, out: FilePath, to: str | None = None, **reading: Unpack[ReadOptions]
) -> Conversion:
    """Write a corpus in the format `to`, or the one that the name `out` implies."""
    loaded = load_corpus(corpus, hyp=None, missing=None, **reading)
    result = save_corpus(loaded.table, out, to, inputs=loaded.files)
    return replace(result, notes=(*loaded.notes, *result.notes))


def save_corpus(
    table: pl.DataFrame, out: FilePath, to: str | None = None, *, inputs: Iterable[Path] = ()
) -> Conversion:
    """Write all or nothing, and never over `inputs` or a folder of other files."""
    path = Path(out).expanduser()
    to = format_for(table, path, to)
    check_replaceable(path, inputs, table)
    with atomic_path(path) as fresh:
        written = write_corpus(table, fresh, to)
    kept = table.join(written.ledger.rows, on="id", how="anti")
    speakers = kept["speaker"].n_unique() if has_speakers(kept) else None
    return Conversion(path, to, kept.height, speakers, written.ledger, written.notes, __version__)
