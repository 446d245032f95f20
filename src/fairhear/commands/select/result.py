"""The result of `select`."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.corpus.save import Conversion
from fairhear.options import plain
from fairhear.result import Result, attributes


@dataclass(frozen=True)
class Share:
    """A cohort's share of the hours."""

    name: str
    before: float
    after: float
    protected: bool


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Result):
    """`table` has the rows kept, in the corpus's order. The ledger has those of unknown length."""

    command = "select"

    table: pl.DataFrame
    hours: float
    utterances_before: int
    hours_before: float
    shares: tuple[Share, ...]
    unvalued: dict[str, int]
    """By reason, the utterances that had no priority."""
    written: Conversion | None

    def figures(self) -> dict[str, Any]:
        return {
            "utterances": self.table.height,
            "share": self.hours / self.hours_before,
            "cohorts": plain(self.shares),
            **attributes(self, "hours", "utterances_before", "hours_before", "unvalued"),
            "out": str(self.written.out) if self.written else None,
            "format": self.written.format if self.written else None,
        }

    def __repr__(self) -> str:
        return f"Selection(utterances={self.table.height}, hours={self.hours:.3g})"
