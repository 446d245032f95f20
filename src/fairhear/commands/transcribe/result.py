"""The result of transcribing a corpus."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.result import Result
from fairhear.table import SIDES


@dataclass(frozen=True, eq=False)
class Transcription(Result):
    command = "transcribe"

    table: pl.DataFrame
    in_cohort: pl.Series | None
    """What a model with a cohort input was told of each row."""
    out: str | None

    def figures(self) -> dict[str, Any]:
        count, confidence = self.table.height, self.table["confidence"].mean()
        figures: dict[str, Any] = {"utterances": count, "confidence": confidence, "out": self.out}
        if (told := self.in_cohort) is not None:
            figures["told"] = {name: int(told.eq_missing(s).sum()) for name, s in SIDES.items()}
        return figures
