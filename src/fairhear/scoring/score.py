"""Error counts for each utterance of a table."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from rapidfuzz.distance import Levenshtein

from fairhear.corpus.ledger import Ledger
from fairhear.scoring.normalize import Normalize, normalize_texts

COUNTS = ("words", "errors", "substitutions", "deletions", "insertions")


@dataclass(frozen=True)
class Score:
    table: pl.DataFrame
    ledger: Ledger
    unit: str = "word"
    notes: tuple[str, ...] = ()

    @property
    def wer(self) -> float | None:
        words = int(self.table["words"].sum())
        return int(self.table["errors"].sum()) / words if words else None

    @property
    def cer(self) -> float | None:
        return None

    def to_dict(self) -> dict[str, Any]:
        counts = {name: int(self.table[name].sum()) for name in COUNTS}
        rates = {"wer": self.wer, "cer": self.cer, "unit": self.unit}
        return rates | counts | {"utterances": self.table.height}


def score_table(
    table: pl.DataFrame,
    *,
    normalize: Normalize = "default",
    language: str = "en",
    costs: str = "levenshtein",
) -> Score:
    ledger = Ledger.of(table.filter(pl.col("text").is_null())["id"], "not transcribed")
    table = table.drop_nulls("text")
    sides = (normalize_texts(table[name], normalize, language) for name in ("text", "hypothesis"))
    rows = []
    for reference, hypothesis in zip(*sides, strict=True):
        tags = [edit.tag for edit in Levenshtein.editops(reference.split(), hypothesis.split())]
        edits = (tags.count(tag) for tag in ("replace", "delete", "insert"))
        rows.append((len(reference.split()), len(tags), *edits))
    counts = pl.DataFrame(rows, schema=dict.fromkeys(COUNTS, pl.Int64), orient="row")
    return Score(table.with_columns(counts), ledger)
