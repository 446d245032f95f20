"""What is worked out once from the results, so that each view of a million rows comes quickly."""

from functools import cache, cached_property, lru_cache

import numpy as np
import polars as pl

from fairhear.cohorts.evidence import Evidence, Measure
from fairhear.cohorts.files import load_rule
from fairhear.cohorts.gaps.failures import failures_of
from fairhear.cohorts.rules import Rule, SqlRule
from fairhear.cohorts.units import Units
from fairhear.commands.explore.decisions import Decisions
from fairhear.commands.explore.results import Results, cohort_records
from fairhear.commands.explore.words import AlignedWords
from fairhear.corpus.columns.roles import unused_name
from fairhear.errors import InputError
from fairhear.scoring.alignment import REFERENCE, SCORED_TEXTS
from fairhear.table import (
    AUDIO_BYTES,
    COMMAND,
    has_speakers,
    has_values,
    in_order_of,
    metadata_columns,
)

_SAMPLE = 20_000
_MOST_LABELS = 50


class Index:
    def __init__(self, results: Results) -> None:
        self.results, self.decisions = results, Decisions(results.folder)
        self.cohorts = {
            each["name"]: each for each in cohort_records(results.command, results.record)
        }
        self.cohorts |= {name: {} for name in results.members if name not in self.cohorts}
        if not results.has_metadata:
            self.cohorts = {n: each for n, each in self.cohorts.items() if n in results.members}
        self.has_speakers = has_speakers(results.rows)
        self.has_audio = has_values(results.rows, "audio")
        first = next(iter(results.systems.values()), pl.DataFrame())
        self.is_scored, self.is_aligned = "errors" in first, REFERENCE in first
        self.table, self.member = lru_cache(8)(self._table), lru_cache(64)(self._member)
        self.errors, self.words = cache(self._errors), cache(self._words)
        self.failures = cache(self._failures)

    @property
    def worst_by(self) -> str:
        """The column that lists are sorted by unless another is asked for."""
        if self.results.command == "value":
            return "suspicion"
        return "errors" if self.is_scored else "confidence"

    def prepare(self) -> None:
        """The slow work for the systems that are shown first. Damaged decisions show now too."""
        self.decisions.read()
        for system in list(self.results.systems)[:2] if self.is_aligned else ():
            self.errors(system)
            self.words(system)

    def _table(self, system: str | None, against: str | None) -> pl.DataFrame:
        """Every column that can be filtered and sorted by."""
        systems, table = self.results.systems, self.results.rows
        table = table.drop(AUDIO_BYTES, COMMAND, strict=False)
        own = systems[system] if system else pl.DataFrame()
        if self.is_scored:
            own = own.with_columns(
                wer=pl.when(pl.col("words") > 0).then(pl.col("errors") / pl.col("words"))
            )
        if against:
            own = own.with_columns(change=own["errors"].cast(pl.Int64) - systems[against]["errors"])
        clashing = set(own.columns) & set(table.columns)
        table = table.rename({name: unused_name(name, table, "input") for name in clashing})
        return table.with_columns(own.get_columns())

    def rule(self, cohort: str) -> Rule:
        """From its file. Otherwise its name is the condition."""
        if cohort not in self.cohorts:
            raise InputError(f"These results have no cohort {cohort}.")
        file = self.results.folder / self.cohorts[cohort].get("file", "")
        return load_rule(file) if file.is_file() else SqlRule(cohort)

    def _member(self, cohort: str) -> pl.Series:
        if cohort in self.results.members:
            return self.results.members[cohort]
        return self.rule(cohort).label(self.corpus)

    @cached_property
    def corpus(self) -> pl.DataFrame:
        """What a cohort's rule sees: the corpus's own columns, in the order of the rows."""
        return in_order_of(self.results.rows, self.results.corpus)

    @cached_property
    def units(self) -> Units:
        return Units.of(self.results.rows)

    def _errors(self, system: str) -> Measure:
        own = self.results.systems[system]
        return Measure.of(self.units, own["errors"], own["words"])

    def _words(self, system: str | None) -> AlignedWords:
        if not (system and self.is_aligned):
            raise InputError(
                "These results have no references and outputs to compare word by word."
            )
        texts = self.results.systems[system].select(self.results.rows["id"], *SCORED_TEXTS)
        return AlignedWords.of(texts, self.units.speakers.numbers)

    def _failures(self, system: str) -> dict[str, pl.Series]:
        """The outputs that failed as a whole, by kind. An audit has stored its own."""
        table = self.table(system, None)
        if "failure" in self.results.systems[system]:
            return {
                kind: table["failure"] == kind for kind in table["failure"].drop_nulls().unique()
            }
        if not self.is_aligned:
            return {}
        evidence = Evidence(table, table, pl.Series(), self.errors(system), None)
        found = failures_of(evidence, self.results.normalizer.language)
        return {kind: pl.Series(rows) for kind, rows in found.items()}

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """The commonest values of each column of text, to suggest."""
        rows = self.results.rows.gather_every(1 + self.results.rows.height // _SAMPLE)
        names = (name for name in metadata_columns(rows) if rows[name].dtype == pl.String)
        counts = (rows[name].drop_nulls().value_counts(sort=True, name="#") for name in names)
        return {each.columns[0]: sorted(each.to_series().head(_MOST_LABELS)) for each in counts}

    @cached_property
    def speaker_columns(self) -> list[str]:
        """The metadata that is the same in all of a speaker's rows, to judge by some speakers."""
        rows, speakers = self.results.rows, self.units.speakers
        rows = rows.filter(speakers.numbers % np.ceil(rows.height / _SAMPLE) == 0)
        own = (name for name in metadata_columns(rows) if name in self.results.corpus)
        plain = (
            name for name in own if not rows[name].dtype.is_nested() and has_values(rows, name)
        )
        count = rows["speaker"].n_unique()
        return [name for name in plain if rows.n_unique(["speaker", name]) == count]
