"""Reading a corpus, whatever its format, with its hypotheses and speaker metadata."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import polars as pl

from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.columns.standardise import as_corpus
from fairhear.corpus.conditions.where import keep_matching
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.formats.tables.keyed_text import no_ids
from fairhear.corpus.formats.transcripts import ctm
from fairhear.corpus.joins.hypotheses import (
    NO_HYPOTHESIS,
    as_hypotheses,
    join_hypotheses,
    settle_missing,
)
from fairhear.corpus.joins.speakers import NO_SPEAKERS, join_speaker_table, with_speakers
from fairhear.corpus.joins.stack import stacked
from fairhear.corpus.options import Hypotheses, Reading, Source
from fairhear.corpus.part import Part
from fairhear.errors import counted
from fairhear.ledger import Ledger
from fairhear.notes import Note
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

    @property
    def notes_beside_speakers(self) -> list[Note]:
        """For work that gives no verdict, and so loses none by lacking speakers."""
        return [note for note in self.notes if note is not NO_SPEAKERS]


def load_corpus(
    source: Source, reading: Reading, *, hyp: Hypotheses | None = None, missing: str | None = None
) -> Corpus:
    """Without `missing`, a missing hypothesis stays null, for work that scores nothing."""
    reader = Reader.of(ColumnChoices.parse(reading.column), reading)
    parts = [as_corpus(ctm.as_rows(part), reader.choices) for part in reader.read_all(source)]
    given = [] if hyp is None else reader.read_all(hyp)
    corpus = stacked(parts)
    for part in parts:
        # A join with a source that surely has ids shows whether first words are ids too.
        if part.id_source == "first word" and all(each.id_source for each in given):
            raise no_ids(part.name, part.table["id"])
    if missing is None:
        # Work that scores nothing has nothing to say of blank hypotheses.
        corpus = corpus.with_table(corpus.table.drop(blanks.HYPOTHESIS_MARK, strict=False))
    elif missing in ("error", "skip") and not has_values(corpus.table, "hypothesis"):
        corpus = corpus.with_table(corpus.table.drop("hypothesis", strict=False))

    corpus, blank, spare = with_joins(corpus, given, reader, reading)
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
    paths = source if isinstance(source, list | tuple) else [source]
    return Corpus(
        table=corpus.table,
        ledger=Ledger.of(left_out["id"], NO_HYPOTHESIS) + spare,
        left_out=left_out,
        notes=tuple(dict.fromkeys(corpus.notes)),
        has_speakers=known_speakers,
        files=tuple(reader.files),
        names=[Path(path).resolve().name for path in paths if isinstance(path, str | PathLike)],
        blanks=blank.clear() if reader.blank else blanks.among(blank, corpus.table),
    )


def with_joins(
    corpus: Part, hypotheses: Sequence[Part], reader: Reader, reading: Reading
) -> tuple[Part, pl.DataFrame, Ledger]:
    """The finished corpus table, its blank cells, and the hypotheses that fit no row.

    `corpus` comes with the marks of `blanks.with_marks`, and `hypotheses` as they were read.
    """
    choices, spare = reader.choices, Ledger()
    if reading.speakers is not None:
        corpus = join_speaker_table(corpus, reader.read(reading.speakers), choices)
    if hypotheses:
        by_utterance = (ctm.words_by_utterance(part, corpus.table) for part in hypotheses)
        parts = [as_hypotheses(part, choices) for part in by_utterance]
        corpus, spare = join_hypotheses(corpus, stacked(parts, _ONE_SYSTEM))
    choices.check_all_used()
    corpus, blank = blanks.take_marks(with_speakers(corpus, choices))
    table = in_order(corpus.table)
    if reading.allow_commands and COMMAND in table.columns:
        table = table.with_columns(pl.when(pl.col(COMMAND).is_not_null()).then(True).alias(COMMAND))
    return corpus.with_table(table), blank, spare
