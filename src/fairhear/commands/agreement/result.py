"""What `agreement` returns."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from fairhear.commands.agreement.cohorts import CohortAgreement, Figures
from fairhear.result import Result

MAJORITY, ADJUDICATED, OPEN = OUTCOMES = "majority", "adjudicated", "open"
# Keys of `files`. The second is there if only some transcripts are too long for a spreadsheet.
LISTS = ("adjudication_list", "long_adjudication_list")
# In the JSON. A crowd has tens of thousands, which are all in pairs.parquet.
MOST_PAIRS = 100


@dataclass(frozen=True, eq=False, repr=False)
class Agreement(Result):
    command = "agreement"

    overall: Figures
    cohorts: tuple[CohortAgreement, ...]
    table: pl.DataFrame
    """A row per utterance: its agreement, its `outcome`, and any machine errors."""
    transcripts: pl.DataFrame
    """A corpus of the final transcripts. The text is null where it is still open."""
    disputes: pl.DataFrame
    """The adjudication list."""
    pairs: pl.DataFrame
    """A row for each two transcribers who share an utterance. Those who share most come first."""
    transcribers: pl.DataFrame
    files: dict[str, str] = field(default_factory=dict)

    @property
    def utterances(self) -> int:
        """Those with at least two transcripts."""
        return self.overall.tally.utterances

    @property
    def pdr(self) -> float | None:
        return self.overall.tally.pdr

    @property
    def word_disagreement(self) -> float | None:
        return self.overall.word_disagreement

    @property
    def shares(self) -> dict[str, float | None]:
        return self.overall.tally.shares

    @property
    def wer(self) -> float | None:
        return self.overall.wer

    @property
    def outcomes(self) -> dict[str, int]:
        return {name: int((self.table["outcome"] == name).sum()) for name in OUTCOMES}

    def figures(self) -> dict[str, Any]:
        sizes = self.table["transcribers"].value_counts().sort("transcribers")
        return {
            **self.overall.to_dict(),
            "transcribers_per_utterance": {str(size): count for size, count in sizes.iter_rows()},
            "outcomes": self.outcomes,
            "cohorts": [comparison.to_dict() for comparison in self.cohorts],
            "pairs": self.pairs.head(MOST_PAIRS).to_dicts(),
            "transcribers": self.transcribers.head(MOST_PAIRS).to_dicts(),
            "files": dict(self.files),
        }

    def __repr__(self) -> str:
        return f"Agreement(pdr={self.pdr!r}, utterances={self.utterances}, shares={self.shares})"
