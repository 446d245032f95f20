"""Reading a corpus, whatever its format, with its hypotheses and speaker metadata."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.roles import ColumnChoices, column_named
from fairhear.corpus.columns.standardise import as_corpus
from fairhear.corpus.columns.systems import only_system
from fairhear.corpus.conditions.where import keep_matching
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.formats.tables.hugging_face import own_column
from fairhear.corpus.formats.tables.keyed_text import no_ids
from fairhear.corpus.formats.transcripts import words
from fairhear.corpus.joins.hypotheses import NO_HYPOTHESIS, join_hypotheses, settle_missing
from fairhear.corpus.joins.metadata import join_metadata
from fairhear.corpus.joins.recordings import by_utterance
from fairhear.corpus.joins.speakers import NO_SPEAKERS, with_speakers
from fairhear.corpus.joins.stack import stacked
from fairhear.corpus.joins.turns import Cutter
from fairhear.corpus.joins.word_times import WORD_TIMES, word_times_of
from fairhear.corpus.options import Hypotheses, Reading, Source
from fairhear.corpus.part import Part
from fairhear.errors import counted
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.options import FilePath, listed
from fairhear.table import COMMAND, has_speakers, has_values, in_order

_ONE_SYSTEM = "Files in a list are read as parts of one system's output. For several, use compare."


@dataclass(frozen=True)
class Corpus:
    table: pl.DataFrame
    ledger: Ledger
    left_out: pl.DataFrame
    """The corpus's rows that are in the ledger, with the columns of `table`."""
    notes: tuple[Note, ...]
    has_speakers: bool
    files: tuple[Path, ...]
    """The files and folders read, which no output may replace."""
    names: Sequence[str] = ()
    """Of the paths given as the corpus, without their folders."""
    blanks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=blanks.SCHEMA))
    """The `id` of each row whose `text` or `hypothesis` was taken for silence without `--blank`."""
    word_times: pl.DataFrame = field(default_factory=lambda: word_times_of(pl.DataFrame()))
    """Of the hypotheses, where they came with times and there is audio."""

    @classmethod
    def of(cls, table: pl.DataFrame) -> "Corpus":
        """Rows that were loaded before, for one command to give another as they are."""
        return cls(table, Ledger(), table.clear(), (), has_speakers(table), ())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.table.__arrow_c_stream__(requested_schema)

    @property
    def notes_beside_speakers(self) -> list[Note]:
        """For work that gives no verdict, and so loses none by lacking speakers."""
        return [note for note in self.notes if note is not NO_SPEAKERS]


class Joined(NamedTuple):
    """A corpus with one system's hypotheses, and those that fit no row."""

    corpus: Part
    spare: Ledger
    is_own: bool
    """Any hypotheses came with the corpus."""

    def with_note(self, note: Note) -> "Joined":
        return self._replace(corpus=self.corpus.with_table(self.corpus.table, note))


def load_corpus(
    source: Source,
    reading: Reading,
    *,
    hyp: Hypotheses | None = None,
    missing: str | None = None,
    cut: Cutter | None = None,
) -> Corpus:
    """Without `missing`, a missing hypothesis stays null, for work that scores nothing.

    Without `cut`, hypotheses for whole recordings go to their rows by their times alone.
    """
    if isinstance(source, Corpus):
        return source
    references = References.read(source, reading)
    joined = references.joined(split_name(own_column(hyp, source))[1], cut)
    references.reader.choices.check_all_used()
    return references.finished(joined, missing)


def split_name(hyp: object) -> tuple[str | None, object]:
    """The system's name and its source, from `NAME=PATH`. A file's own name may hold `=` too."""
    if not isinstance(hyp, str | PathLike) or _exists(hyp):
        return None, hyp
    name, _, source = str(hyp).partition("=")
    return (name.strip(), source) if name.strip() and source else (None, hyp)


def _exists(path: FilePath) -> bool:
    # Unlike pathlib, this is False for a name that is too long.
    return os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111


@dataclass(frozen=True)
class References:
    """A corpus that has been read, to which one system after another can be joined."""

    parts: Sequence[Part]
    """As the files have them."""
    metadata: Sequence[Part]
    reader: Reader
    reading: Reading
    names: Sequence[str]
    system_columns: Sequence[str] = ()

    @classmethod
    def read(cls, source: Source, reading: Reading) -> "References":
        reader = Reader.of(ColumnChoices.parse(reading.column), reading)
        parts = [words.as_rows(part) for part in reader.read_all(source)]
        paths = source if isinstance(source, list | tuple) else [source]
        names = [Path(path).resolve().name for path in paths if isinstance(path, str | PathLike)]
        return cls(parts, [*map(reader.read, listed(reading.speakers))], reader, reading, names)

    @cached_property
    def _standard(self) -> list[Part]:
        return [as_corpus(part, self.reader.choices) for part in self.parts]

    @cached_property
    def corpus(self) -> Part:
        return _with_metadata(stacked(self._standard), self.metadata, self.reader.choices)

    def column_for(self, hyp: object) -> str | None:
        """The corpus's own column that `--hyp` names, where there is no such file."""
        if not isinstance(hyp, str | PathLike) or _exists(hyp):
            return None
        return next(filter(None, (column_named(p.table, str(hyp)) for p in self.parts)), None)

    def without_systems(self, hyps: Sequence[object]) -> "References":
        """No system's column is to be taken for metadata of the others."""
        columns = list(filter(None, map(self.column_for, hyps)))
        return replace(self, system_columns=columns) if columns else self

    def read_hypotheses(self, hyp: object) -> list[Part]:
        return self.reader.read_all(hyp, for_corpus=self.corpus)

    def joined(self, hyp: object, cut: Cutter | None) -> Joined:
        column = self.column_for(hyp)
        own = self
        if column or self.system_columns:
            choices, systems = self.reader.choices, [*self.system_columns, column or ""]
            own = replace(
                self, parts=[only_system(p, column, systems, choices) for p in self.parts]
            )
        return own.join([] if column or hyp is None else own.read_hypotheses(hyp), cut)

    def join(self, given: Sequence[Part], cut: Cutter | None) -> Joined:
        for part in self._standard:
            # A join with a source that surely has ids shows whether first words are ids too.
            if part.id_source == "first word" and all(each.id_source for each in given):
                raise no_ids(part.name, part.table["id"])
        return _with_hypotheses(self.corpus, given, self.reader.choices, cut)

    def finished(self, joined: Joined, missing: str | None) -> Corpus:
        (corpus, spare, is_own), reader, reading = joined, self.reader, self.reading
        if is_own and missing is None:
            # Work that scores nothing has nothing to say of blank hypotheses.
            corpus = corpus.with_table(corpus.table.drop(blanks.HYPOTHESIS_MARK, strict=False))
        elif is_own and missing != "empty" and not has_values(corpus.table, "hypothesis"):
            corpus = corpus.with_table(corpus.table.drop("hypothesis", strict=False))
        corpus, blank = _in_final_form(corpus, reader.choices, reading)
        known_speakers = has_speakers(corpus.table)
        if reading.where:
            corpus = keep_matching(corpus, reading.where)
        blank = blanks.among(blank, corpus.table)
        corpus = corpus.with_table(corpus.table, *blanks.blank_notes(blank, reader.blank))
        left_out = corpus.table.clear()
        if missing is not None:
            corpus, left_out = settle_missing(corpus, missing, blank.filter("hypothesis")["id"])
        if len(spare):
            text = f"Hypotheses for {counted(len(spare), 'id')} not in the corpus went unused."
            corpus = corpus.with_note("unused-hypotheses", text)
        return Corpus(
            table=corpus.table,
            ledger=Ledger.of(left_out["id"], NO_HYPOTHESIS) + spare,
            left_out=left_out,
            notes=tuple(dict.fromkeys(corpus.notes)),
            has_speakers=known_speakers,
            files=tuple(reader.files),
            names=self.names,
            blanks=blank.clear() if reader.blank else blanks.among(blank, corpus.table),
            word_times=word_times_of(joined.corpus.table),
        )


def with_joins(
    corpus: Part,
    hypotheses: Sequence[Part],
    reader: Reader,
    reading: Reading,
    cut: Cutter | None = None,
) -> tuple[Part, pl.DataFrame, Ledger]:
    """The finished corpus table, its blank cells, and the hypotheses that fit no row.

    `corpus` comes with the marks of `blanks.with_marks`, and `hypotheses` as they were read.
    """
    choices = reader.choices
    corpus = _with_metadata(corpus, [*map(reader.read, listed(reading.speakers))], choices)
    joined = _with_hypotheses(corpus, hypotheses, choices, cut)
    choices.check_all_used()
    return *_in_final_form(joined.corpus, choices, reading), joined.spare


def _with_metadata(corpus: Part, tables: Sequence[Part], choices: ColumnChoices) -> Part:
    for table in tables:
        corpus = join_metadata(corpus, table, choices)
    return corpus


def _with_hypotheses(
    corpus: Part, given: Sequence[Part], choices: ColumnChoices, cut: Cutter | None
) -> Joined:
    if not given:
        return Joined(corpus, Ledger(), is_own=True)
    parts = [by_utterance(part, corpus, choices, cut) for part in given]
    return Joined(*join_hypotheses(corpus, stacked(parts, _ONE_SYSTEM)), is_own=False)


def _in_final_form(
    corpus: Part, choices: ColumnChoices, reading: Reading
) -> tuple[Part, pl.DataFrame]:
    corpus, blank = blanks.take_marks(with_speakers(corpus, choices))
    table = in_order(corpus.table.drop(WORD_TIMES, strict=False))
    if reading.allow_commands and COMMAND in table.columns:
        table = table.with_columns(pl.when(pl.col(COMMAND).is_not_null()).then(True).alias(COMMAND))
    return corpus.with_table(table), blank
