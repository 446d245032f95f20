"""The result of transcribing a corpus."""

from dataclasses import dataclass
from typing import Any

import polars as pl

import fairhear
from fairhear.ledger import Ledger
from fairhear.models.listen import Model
from fairhear.result import notebook_view

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Transcription:
    table: pl.DataFrame
    ledger: Ledger
    model: Model
    out: str | None

    _repr_html_ = notebook_view("transcribe")

    def to_dict(self) -> dict[str, Any]:
        return {
            "utterances": self.table.height,
            "confidence": self.table["confidence"].mean(),
            "out": self.out,
            "left_out": self.ledger.counts(),
            "ledger": self.ledger.to_list(),
            "settings": {"model": self.model.source.to_dict(), "language": self.model.language},
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }
