"""Reading several systems' output for one corpus, and scoring it on the same rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.cohorts.files import cohort_files
from fairhear.cohorts.gate.pairing import Paired, notes_by_system, score_paired
from fairhear.cohorts.options import OfSystems
from fairhear.cohorts.units import with_people
from fairhear.cohorts.utterances import voice_map_file, word_times_file
from fairhear.corpus.load import Corpus
from fairhear.corpus.systems import load_systems
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.runtime.results_folder import Content
from fairhear.scoring.normalize import Normalizer, get_normalizer
from fairhear.scoring.terms.keywords import keyword_files, read_keywords
from fairhear.scoring.turns import TurnCutter


@dataclass(frozen=True, eq=False)
class Systems:
    loaded: Mapping[str, Corpus]
    normalizer: Normalizer
    keywords: Sequence[str]
    options: OfSystems

    @classmethod
    def read(cls, options: OfSystems) -> "Systems":
        normalizer = get_normalizer(options.normalize, options.language, fillers=options.fillers)
        keywords, cut = read_keywords(options.keywords, options), TurnCutter(normalizer)
        loaded = load_systems(
            options.corpus, options, options.hyp, missing=options.missing, cut=cut
        )
        return cls(loaded, normalizer, keywords, options)

    @property
    def inputs(self) -> list[Path]:
        files = [file for each in self.loaded.values() for file in each.files]
        return [*files, *cohort_files(self.options.cohort), *keyword_files(self.options.keywords)]

    def corpus(self) -> tuple[pl.DataFrame, list[Note]]:
        """Every row, without any system's output: a cohort chosen by it would flatter the rest."""
        everyone, notes = with_people(pl.concat([self._first.table, self._first.left_out]))
        return everyone.drop("hypothesis", "confidence", strict=False), [*notes, *self._notes()]

    def score(self, corpus: pl.DataFrame) -> Paired:
        tables = {name: each.table for name, each in self.loaded.items()}
        return score_paired(corpus, tables, self.normalizer, self.options.language, self.keywords)

    @property
    def unpaired(self) -> Ledger:
        """Each row once, with the systems that it concerns as the detail."""
        rows = pl.concat(
            each.ledger.rows.with_columns(detail=pl.lit(name)) for name, each in self.loaded.items()
        )
        details = pl.col("detail").str.join(", ")
        return Ledger(rows.group_by("id", "reason", maintain_order=True).agg(details))

    @property
    def blanks(self) -> pl.DataFrame:
        blanks = pl.concat(each.blanks for each in self.loaded.values())
        return blanks.group_by("id").agg(pl.all().any())

    def files_to_explore(self, corpus: pl.DataFrame) -> dict[str, Content]:
        times = word_times_file({name: each.word_times for name, each in self.loaded.items()})
        return times | voice_map_file(corpus)

    def settings(self, **resolved: Any) -> dict[str, Any]:
        return self.options.settings(
            corpus=self._first.names,
            systems=list(self.loaded),
            keywords=len(self.keywords) or None,
            **self.normalizer.settings,
            **resolved,
        )

    @property
    def _first(self) -> Corpus:
        return next(iter(self.loaded.values()))

    def _notes(self) -> Iterator[Note]:
        yield from notes_by_system({name: each.notes for name, each in self.loaded.items()})
        if any(each.left_out.height for each in self.loaded.values()):
            text = "An utterance that one system lacks was left out for every system."
            yield Note("unpaired", text)
