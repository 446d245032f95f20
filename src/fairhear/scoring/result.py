"""A score: counts for each utterance, and the rates derived from them."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from fairhear.result import Result, attributes
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE, unmark_omitted
from fairhear.scoring.edits.distance import count_character_edits
from fairhear.scoring.edits.tokens import as_bytes
from fairhear.scoring.texts import map_batches
from fairhear.scoring.units import drop_needless_spaces
from fairhear.version import VERSION

COUNTS = ("words", "errors", "substitutions", "deletions", "insertions")


@dataclass(frozen=True)
class Settings:
    normalize: str
    language: str
    costs: str
    unit: str
    fillers: bool = True

    @property
    def signature(self) -> str:
        """Two scores are comparable when their signatures are equal."""
        parts = {**asdict(self), "version": VERSION}
        if parts.pop("fillers") is False:
            parts["fillers"] = "no"
        return "|".join(f"{name}={value}" for name, value in parts.items())


@dataclass(frozen=True, eq=False, repr=False)
class Score(Result):
    """`table` has the scored rows, their counts in `unit`, and the words as they were compared."""

    command = "score"

    table: pl.DataFrame
    unit: str
    settings: Settings = field(kw_only=True)
    confusions: pl.DataFrame | None = None
    aligned: bool = False

    @property
    def utterances(self) -> int:
        return self.table.height

    @property
    def words(self) -> int:
        return self._total("words")

    @property
    def errors(self) -> int:
        return self._total("errors")

    @property
    def substitutions(self) -> int:
        return self._total("substitutions")

    @property
    def deletions(self) -> int:
        return self._total("deletions")

    @property
    def insertions(self) -> int:
        return self._total("insertions")

    @property
    def silent(self) -> int:
        """Utterances with no words in the reference. Any output there is an insertion."""
        return int((self.table["words"] == 0).sum())

    @property
    def wer(self) -> float | None:
        """Errors over reference words, pooled. None when the references have no words."""
        return self.errors / self.words if self.words else None

    @property
    def cer(self) -> float | None:
        characters, errors = self.character_counts.sum().row(0)
        return errors / characters if characters else None

    @cached_property
    def character_counts(self) -> pl.DataFrame:
        """`characters` and `character_errors` for each row of `table`, computed on first use."""
        if self.settings.unit == "character":
            return self.table.select(characters="words", character_errors="errors")
        pairs = self.table.select(REFERENCE, HYPOTHESIS)
        return pl.concat(map_batches(self._count_characters, pairs))

    def _count_characters(self, pairs: pl.DataFrame) -> pl.DataFrame:
        pairs = unmark_omitted(pairs, self.settings.costs)
        if self.settings.unit == "auto":
            pairs = drop_needless_spaces(pairs)
        characters, errors = count_character_edits(*map(as_bytes, pairs))
        return pl.DataFrame({"characters": characters, "character_errors": errors})

    def _total(self, column: str) -> int:
        return int(self.table[column].sum())

    def figures(self) -> dict[str, Any]:
        result = {
            **attributes(self, "wer", "cer", "unit", *COUNTS),
            **self.character_counts.sum().row(0, named=True),
            **attributes(self, "utterances", "silent"),
            "signature": self.settings.signature,
        }
        if self.confusions is not None:
            result["confusions"] = self.confusions.to_dicts()
        if self.aligned:
            result["alignments"] = self.table.select("id", *COUNTS, "alignment").to_dicts()
        return result

    def __repr__(self) -> str:
        fields = ("wer", "unit", "errors", "words", "utterances")
        return f"Score({', '.join(f'{name}={getattr(self, name)!r}' for name in fields)})"
