"""One utterance: its reference, and each system's output word by word, with any times."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from fairhear.cohorts.utterances import WORD_TIMES
from fairhear.commands.explore.index import Index
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE, SCORED_TEXTS, align, aligned_words
from fairhear.scoring.units import split_unspaced

Step = dict[str, Any]


@dataclass(frozen=True)
class Output:
    system: str
    figures: dict[str, Any]
    """Its `hypothesis`, and its counts if it was scored."""
    steps: list[Step]
    """`edit`, `reference`, `hypothesis`, and the second at which to `start` playing."""


@dataclass(frozen=True)
class Transcripts:
    reference: list[tuple[str, float | None]]
    """Each word as the corpus writes it, with its start."""
    outputs: list[Output]

    def place_of(self, word: str | None, before: float) -> int | None:
        """In the reference: the last time that it starts before this second."""
        places = (
            place
            for place, (written, start) in enumerate(self.reference)
            if word and _letters(written) == _letters(word) and (start or 0) < before
        )
        return max(places, default=None)

    @classmethod
    def of(cls, index: Index, row: int) -> "Transcripts":
        about = index.results.rows.slice(row, 1)
        times = _word_times(index, about["id"].item())
        of_reference = times.filter(pl.col("system").is_null())
        outputs = []
        for name, system in index.results.systems.items():
            own = system.slice(row, 1)
            (steps,) = steps_of(own.with_columns(about["id"]))
            heard = times.filter(system=name)
            side, timed = ("hypothesis", heard) if heard.height else ("reference", of_reference)
            starts = starts_of([step[side] for step in steps], timed)
            steps = [step | {"start": start} for step, start in zip(steps, starts, strict=True)]
            outputs.append(Output(name, own.row(0, named=True), steps))
        words = (about.row(0, named=True).get("text") or "").split()
        return cls(list(zip(words, starts_of(words, of_reference), strict=True)), outputs)


def steps_of(rows: pl.DataFrame) -> list[list[Step]]:
    """A row that was not scored has none."""
    if REFERENCE not in rows or rows.is_empty():
        return [[] for _ in range(rows.height)]
    return align(rows.select("id", pl.col(SCORED_TEXTS).fill_null(""))).to_list()


def starts_of(words: Sequence[str | None], timed: pl.DataFrame) -> list[float | None]:
    """A word that is spelled otherwise starts with its like, and an absent one with the last."""
    parts = split_unspaced(timed["word"]).str.extract_all(r"\S+")
    known = timed.with_columns(parts).explode("word", empty_as_null=False)
    if known.is_empty() or not words:
        return [None] * len(words)
    ours, theirs = (" ".join(map(_letters, each)) for each in (words, known["word"]))
    steps = aligned_words(pl.DataFrame({"id": "", REFERENCE: ours, HYPOTHESIS: theirs}))
    places = (steps["hypothesis"].cum_count().cast(pl.Int64) - 1).clip(0)
    return known["start"].gather(places.filter(steps["reference"].is_not_null())).to_list()


def _letters(word: str | None) -> str:
    return re.sub(r"\W", "", (word or "").casefold()) or "_"


def _word_times(index: Index, id_: str) -> pl.DataFrame:
    if not (path := index.results.folder / WORD_TIMES).is_file():
        return pl.DataFrame(schema={"word": pl.String, "start": pl.Float64, "system": pl.String})
    return pl.scan_parquet(path, glob=False).filter(id=id_).collect()
