"""Saving a corpus: all or nothing, and never over something that matters."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.corpus.formats.writer import RECEIPT, files_in, format_for, write_corpus
from fairhear.errors import InputError
from fairhear.options import FilePath
from fairhear.result import Result, attributes
from fairhear.runtime.files import atomic_path
from fairhear.runtime.receipts import Receipt
from fairhear.table import has_speakers, has_values


@dataclass(frozen=True)
class Conversion(Result):
    command = "convert"

    out: Path
    format: str
    utterances: int
    speakers: int | None
    """None where the corpus does not say who speaks."""

    def figures(self) -> dict[str, Any]:
        return attributes(self, "out", "format", "utterances", "speakers")


def save_corpus(
    table: pl.DataFrame, out: FilePath, to: str | None = None, *, inputs: Iterable[Path] = ()
) -> Conversion:
    """Write all or nothing, and never over `inputs` or a folder of other files."""
    path, to = check_output(table, out, to, inputs)
    with atomic_path(path) as fresh:
        written = write_corpus(table, fresh, to)
    kept = written.ledger.drop_from(table)
    speakers = kept["speaker"].n_unique() if has_speakers(kept) else None
    return Conversion(path, to, kept.height, speakers, ledger=written.ledger, notes=written.notes)


def check_output(
    table: pl.DataFrame, out: FilePath, to: str | None, inputs: Iterable[Path]
) -> tuple[Path, str]:
    """The path and the format. Called before long work too, so that a refusal comes at once."""
    path = Path(out).expanduser()
    to = format_for(table, path, to)
    check_replaceable(path, inputs, table)
    return path, to


def check_replaceable(out: Path, inputs: Iterable[Path], table: pl.DataFrame) -> None:
    """Refuse an `out` that is an input, or a folder with anything that fairhear did not write."""
    if not out.exists():
        return
    target = out.resolve()
    for path in map(Path.resolve, inputs):
        if path.is_relative_to(target) or target.samefile(path):
            raise InputError(
                f"Writing {out} would overwrite the input {path}. Choose another name."
            )
    if has_values(table, "audio"):
        audio = table["audio"]
        if ((audio == str(target)) | audio.str.starts_with(f"{target}/")).any():
            raise InputError(f"Writing {out} would overwrite the audio. Choose another name.")
    if out.is_dir():
        receipt = Receipt.read(out / RECEIPT)
        for name in files_in(out):
            if not receipt.covers(out, name):
                raise InputError(
                    f"{out} holds files that fairhear did not write, or that were changed since, "
                    f"such as {name}. Choose a new or empty folder."
                )
