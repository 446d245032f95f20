"""What a format's reader or writer hands back."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from fairhear.errors import first_few
from fairhear.ledger import Ledger
from fairhear.notes import Note


@dataclass(frozen=True)
class Part:
    """The rows of one source, and what its format says about reading them."""

    table: pl.DataFrame
    name: str
    """The source, as messages call it."""
    folders: tuple[Path, ...] = ()
    """Where a relative audio path may start, before the working directory is tried."""
    files: tuple[Path, ...] = ()
    """Files that were read besides the one named."""
    notes: tuple[Note, ...] = ()
    fixed_names: bool = False
    """The format, not the user, named the columns."""
    unclear_blanks: bool = False
    """The format cannot tell an empty transcript from none."""
    blank: str | None = None
    """What the user says that such a blank means: `silence` or `missing`."""
    separator: str | None = None
    """Between a spreadsheet's cells ("" in a workbook). It tells what `1,234` can mean."""
    key: str = "id"
    """What the ids are made from: `id`, `audio`, or `position` where the rows have neither.

    For hypotheses that were shared among the corpus's rows, `recording`.
    """
    id_source: str | None = None
    """Set where the ids are doubtful: a lone `file name`, or a `first word` that may be speech."""
    is_words: bool = False
    """The table has a row for each word or phrase, as `transcripts.words` describes."""

    @property
    def listed_columns(self) -> str:
        return first_few(self.table.columns, repr)

    def with_table(self, table: pl.DataFrame, *notes: Note) -> "Part":
        return replace(self, table=table, notes=(*self.notes, *notes))

    def with_files(self, *files: Path) -> "Part":
        return replace(self, files=(*self.files, *files))

    def with_note(self, code: str, text: str) -> "Part":
        return self.with_table(self.table, Note(code, text))


@dataclass(frozen=True)
class Written:
    """What a writer had to change, and the rows that it could not write."""

    notes: tuple[Note, ...] = ()
    ledger: Ledger = field(default_factory=Ledger)
