"""The result of writing a corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairhear.ledger import Ledger
from fairhear.result import notebook_view

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Conversion:
    out: Path
    format: str
    utterances: int
    speakers: int | None
    """None where the corpus does not say who speaks."""
    ledger: Ledger
    notes: tuple[str, ...]
    version: str

    _repr_html_ = notebook_view("convert")

    def to_dict(self) -> dict[str, Any]:
        return {
            "out": str(self.out),
            "format": self.format,
            "utterances": self.utterances,
            "speakers": self.speakers,
            "ledger": self.ledger.to_list(),
            "notes": list(self.notes),
            "version": self.version,
            "format_version": FORMAT_VERSION,
        }
