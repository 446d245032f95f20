"""Writing a corpus safely, and the result."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.corpus.formats.writer import check_replaceable, format_for, write_corpus
from fairhear.options import FilePath
from fairhear.result import Result
from fairhear.runtime.files import atomic_path
from fairhear.table import has_speakers


@dataclass(frozen=True)
class Conversion(Result):
    command = "convert"

    out: Path
    format: str
    utterances: int
    speakers: int | None
    """None where the corpus does not say who speaks."""

    def figures(self) -> dict[str, Any]:
        return {
            "out": str(self.out),
            "format": self.format,
            "utterances": self.utterances,
            "speakers": self.speakers,
        }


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
    return Conversion(path, to, kept.height, speakers, ledger=written.ledger, notes=written.notes)
