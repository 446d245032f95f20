"""What `agreement` returns."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

import fairhear
from fairhear.commands.agreement.cohorts import Comparison, Group
from fairhear.ledger import Ledger
from fairhear.result import notebook_view

FORMAT_VERSION = 1
MAJORITY, ADJUDICATED, OPEN = OUTCOMES = "majority", "adjudicated", "open"


@dataclass(frozen=True, eq=False, repr=False)
class Agreement:
    overall: Group
    cohorts: tuple[Comparison, ...]
    table: pl.DataFrame
    """A row per utterance: its agreement, its `outcome`, and any machine errors."""
    transcripts: pl.DataFrame
    """A corpus of the final transcripts. The text is null where it is still open."""
    disputes: pl.DataFrame
    """The adjudication list."""
    ledger: Ledger
    notes: tuple[str, ...]
    settings: dict[str, Any]
    files: dict[str, str] = field(default_factory=dict)

    _repr_html_ = notebook_view("agreement")

    @property
    def utterances(self) -> int:
        """Those with at least two transcripts."""
        return self.overall.tally.utterances

    @property
    def pdr(self) -> float | None:
        return self.overall.tally.pdr

    @property
    def shares(self) -> dict[str, float | None]:
        return self.overall.tally.shares

    @property
    def wer(self) -> float | None:
        return self.overall.wer

    @property
    def outcomes(self) -> dict[str, int]:
        return {name: int((self.table["outcome"] == name).sum()) for name in OUTCOMES}

    def to_dict(self) -> dict[str, Any]:
        sizes = self.table["transcribers"].value_counts().sort("transcribers")
        return {
            **self.overall.to_dict(),
            "transcribers_per_utterance": {str(size): count for size, count in sizes.iter_rows()},
            "outcomes": self.outcomes,
            "cohorts": [comparison.to_dict() for comparison in self.cohorts],
            "left_out": self.ledger.counts(),
            "ledger": self.ledger.to_list(),
            "notes": list(self.notes),
            "files": dict(self.files),
            "settings": dict(self.settings),
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }

    def __repr__(self) -> str:
        return f"Agreement(pdr={self.pdr!r}, utterances={self.utterances}, shares={self.shares})"
