"""Reading a corpus, whatever its format, with its hypotheses and speaker metadata."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import polars as pl

from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.audio_paths import ids_from_audio
from fairhear.corpus.columns.roles import ColumnChoices, folded
from fairhear.corpus.columns.standardise import as_corpus
from fairhear.corpus.conditions.where import keep_matching
from fairhear.corpus.formats.reader import Reader
from fairhear.corpus.formats.tables.keyed_text import no_ids
from fairhear.corpus.formats.transcripts.ctm import is_timed_words, words_by_utterance
from fairhear.corpus.joins.hypotheses import (
    NO_HYPOTHESIS,
    as_hypotheses,
    join_hypotheses,
    settle_missing,
)
from fairhear.corpus.joins.speakers import NO_SPEAKERS, join_speaker_table, with_speakers
from fairhear.corpus.options import Hypotheses, Reading, Source
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.runtime import limits
from fairhear.table import (
    has_speakers,
    has_values,
    in_order,
    repeated,
    with_commands_allowed,
)

_OWN_IDS = "Give each utterance once, under an id of its own."
_ONE_SYSTEM = "Files in a list are read as parts of one system's output. For several, use compare."


@dataclass(frozen=True)
class Corpus:
    table: pl.DataFrame
    ledger: Ledger
    left_out: pl.DataFrame
    """The corpus's rows that are in the ledger, with the columns of `table`."""
    notes: tuple[str, ...]
    has_speakers: bool
    files: tuple[Path, ...]
    """The files and folders read, which no output may replace."""
    names: Sequence[str] = ()
    """Of the paths given as the corpus, without their folders."""
    blanks: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=blanks.SCHEMA))
    """The `id` of each row whose `text` or `hypothesis` was taken for silence without `--blank`."""

    @property
    def notes_beside_speakers(self) -> list[str]:
        """For work that gives no verdict, and so loses none by lacking speakers."""
        return [note for note in self.notes if note is not NO_SPEAKERS]


def load_corpus(
    source: Source, reading: Reading, *, hyp: Hypotheses | None = None, missing: str | None = None
) -> Corpus:
    """Without `missing`, a missing hypothesis stays null, for work that scores nothing."""
    choices = ColumnChoices.parse(reading.column)
    reader = Reader.of(choices, reading)

    parts = [as_corpus(_as_rows(part), choices) for part in reader.read_all(source)]
    doubtful = [part for part in parts if part.id_source == "first word"]
    corpus, blank = blanks.take_marks(_combine(parts))
    if (speakers := reading.speakers) is not None:
        corpus = join_speaker_table(corpus, reader.read(speakers), choices)
    ledger = Ledger()
    given = [] if hyp is None else reader.read_all(hyp)
    # A join with a source that surely has ids shows whether first words are ids too.
    if doubtful and all(part.id_source for part in given):
        raise no_ids(doubtful[0].name, doubtful[0].table["id"])
    if given:
        parts = [as_hypotheses(words_by_utterance(part, corpus.table), choices) for part in given]
        corpus, ledger = join_hypotheses(corpus, _combine(parts, _ONE_SYSTEM))
        corpus, theirs = blanks.take_marks(corpus)
        blank = blanks.with_hypotheses_of(blank, theirs)
    elif missing is None:
        blank = blanks.with_hypotheses_of(blank, blank.clear())
    elif missing in ("error", "skip") and not has_values(corpus.table, "hypothesis"):
        corpus = corpus.with_table(corpus.table.drop("hypothesis", strict=False))
    choices.check_all_used()

    corpus = with_speakers(corpus, choices)
    known_speakers = has_speakers(corpus.table)
    table = in_order(corpus.table)
    if reading.allow_commands:
        table = with_commands_allowed(table)
    corpus = corpus.with_table(table)
    if where := reading.where:
        corpus = keep_matching(corpus, where)
    blank = blanks.among(blank, corpus.table)
    corpus = corpus.with_table(corpus.table, *blanks.blank_notes(blank, reader.blank))
    left_out = table.clear()
    if missing is not None:
        corpus, left_out = settle_missing(corpus, missing, blank.filter("hypothesis")["id"])
    paths = source if isinstance(source, list | tuple) else [source]
    notes = list(corpus.notes)
    if len(ledger):
        notes.append(f"Hypotheses for {counted(len(ledger), 'id')} not in the corpus went unused.")
    return Corpus(
        table=corpus.table,
        ledger=Ledger.of(left_out["id"], NO_HYPOTHESIS) + ledger,
        left_out=left_out,
        notes=tuple(dict.fromkeys(notes)),
        has_speakers=known_speakers,
        files=tuple(reader.files),
        names=[Path(path).resolve().name for path in paths if isinstance(path, str | PathLike)],
        blanks=blank.clear() if reader.blank else blanks.among(blank, corpus.table),
    )


def _as_rows(part: Part) -> Part:
    """A ctm file as the corpus itself: a row for each recording and channel."""
    if not is_timed_words(part):
        return part
    part = words_by_utterance(part, pl.DataFrame())
    return part.with_table(
        part.table.rename({"hypothesis": "text"}).with_columns(alternatives=True)
    )


def _combine(parts: Sequence[Part], advice: str = _OWN_IDS) -> Part:
    parts = [blanks.with_marks(part) for part in parts]
    if len(parts) == 1:
        return parts[0]
    name = " + ".join(part.name for part in parts)
    limits.check_shape(name, sum(part.table.height for part in parts), 1)
    table = _stack([part.table for part in parts], name)
    if len(repeated(table["id"])):
        ids = [_ids_apart(part, number) for number, part in enumerate(parts, 1)]
        table = table.with_columns(pl.concat(ids))
    twice = repeated(table["id"])
    if len(twice):
        raise InputError(
            f"{name} have {counted(len(twice), 'id')} in common: {first_few(twice, len(twice))}. "
            f"{advice}"
        )
    notes = [note for part in parts for note in part.notes]
    speakers = [part.table["speaker"].drop_nulls().unique() for part in parts if _names_any(part)]
    if speakers and (shared := len(repeated(pl.concat(speakers)))):
        notes.append(
            f"{counted(shared, 'speaker id')} found in more than one corpus, "
            "and taken to mean the same person in each."
        )
    key = "position" if any(part.key == "position" for part in parts) else "id"
    folders = tuple(folder for part in parts for folder in part.folders)
    return replace(
        parts[0],
        table=table,
        name=name,
        notes=tuple(notes),
        key=key,
        folders=folders,
        id_source=None,
    )


def _names_any(part: Part) -> bool:
    return has_values(part.table, "speaker")


def _stack(tables: Sequence[pl.DataFrame], name: str) -> pl.DataFrame:
    # `Gender` in one file and `gender` in another are one column.
    spelling: dict[str, str] = {}
    alike = []
    for table in tables:
        known = {column: spelling.get(folded(column), column) for column in table.columns}
        alike.append(table.rename({old: new for old, new in known.items() if new not in known}))
        spelling = {folded(column): column for column in table.columns} | spelling
    try:
        table = pl.concat(alike, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise InputError(
            f"{name} hold different kinds of value in one column "
            f"({str(error).splitlines()[0]}). Rename it in one of them."
        ) from None
    if "alternatives" in table.columns:
        return table.with_columns(pl.col("alternatives").fill_null(False))
    return table


def _ids_apart(part: Part, number: int) -> pl.Series:
    """Ids that were made up from positions or relative paths can be made to differ."""
    if part.key == "position":
        return (f"{number}:" + part.table["id"]).alias("id")
    if part.key == "audio" and "audio" in part.table.columns:
        return ids_from_audio(part.table)
    return part.table["id"]
