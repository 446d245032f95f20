"""What a reviewer decided about each transcript. SQLite has it on disk before it answers."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import polars as pl

from fairhear.errors import InputError
from fairhear.table import column_or_null

FILE, FORMAT_VERSION = "decisions.sqlite", 1
ACTIONS = KEPT, MENDED, DROPPED = "kept", "mended", "dropped"
_COLUMNS = dict.fromkeys(("id", "action", "original", "mended"), pl.String)
_TABLE = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS decisions (
        id TEXT PRIMARY KEY, action TEXT NOT NULL, original TEXT, mended TEXT,
        decided TEXT DEFAULT CURRENT_TIMESTAMP
    );
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


class Decisions:
    """Each has the transcript that was judged, since the folder may get new results."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE

    def read(self) -> pl.DataFrame:
        rows = []
        if self._path.exists():
            with self._opened() as database:
                rows = database.execute(f"SELECT {', '.join(_COLUMNS)} FROM decisions").fetchall()
        return pl.DataFrame(rows, _COLUMNS, orient="row")

    def about(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those that were made on these rows' transcripts as they are now."""
        return with_texts(self.read(), rows).filter("is_same")

    def record(self, id_: str, action: str, original: str | None, mended: str | None) -> None:
        with self._opened() as database:
            statement = f"REPLACE INTO decisions ({', '.join(_COLUMNS)}) VALUES (?, ?, ?, ?)"
            database.execute(statement, (id_, action, original, mended))

    def undo(self, id_: str) -> None:
        with self._opened() as database:
            database.execute("DELETE FROM decisions WHERE id = ?", (id_,))

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._path)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > FORMAT_VERSION:
                    raise InputError(f"{self._path} is from a newer fairhear. Upgrade to use it.")
                if not version:
                    database.executescript(_TABLE)
                yield database
        except sqlite3.Error as error:
            raise InputError(
                f"Decisions cannot be kept in {self._path} ({error}). Check that the folder can "
                "be written, or explore a copy of it."
            ) from None


def with_texts(decisions: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Those on these rows' ids, with each row's `text` and whether it `is_same` as was judged."""
    texts = rows.select("id", column_or_null(rows, "text", pl.String))
    found = texts.filter(pl.col("id").is_in(decisions["id"].implode())).join(decisions, on="id")
    return found.with_columns(is_same=pl.col("text").eq_missing(pl.col("original")))
