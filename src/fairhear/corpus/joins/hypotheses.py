"""Joining hypotheses to a corpus by id, and what a missing one means."""

from dataclasses import replace

import polars as pl

from fairhear.corpus.columns.blanks import HYPOTHESIS_MARK
from fairhear.corpus.columns.recordings import recording_columns
from fairhear.corpus.columns.roles import REFERENCE_NAMES, ColumnChoices, folded
from fairhear.corpus.columns.standardise import standardise, with_embedded_audio
from fairhear.corpus.joins.names import is_spare, look_up, match_loosely
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.table import columns_among, has_values, marked_to_ignore

NO_HYPOTHESIS = "no hypothesis"
NOT_IN_CORPUS = "hypothesis for an id that is not in the corpus"
_REPLACED = Note("hypotheses-replaced", "The hypotheses given replace those in the corpus.")
_SAME_AS_REFERENCES = Note(
    "hypotheses-equal-references",
    "Every hypothesis equals its reference. If the references were read by mistake, "
    "name the right column with --column hypothesis=NAME.",
)


def as_hypotheses(part: Part, choices: ColumnChoices) -> Part:
    """`id`, `hypothesis` and perhaps `confidence`, whatever the source calls them."""
    part = with_embedded_audio(part)
    words = choices.find("hypothesis", part)
    if words is None:
        words = choices.find("text", part)
        if words is None or folded(words) in REFERENCE_NAMES.split():
            raise InputError(
                f"{part.name} has no hypothesis column among {part.listed_columns}. Give it a "
                "header row such as id, hypothesis, or name it with --column hypothesis=NAME."
            )
    sources = {"hypothesis": words, "id": choices.find("id", part)}
    located = () if sources["id"] else ("audio", "offset", "channel")
    sources |= {role: choices.find(role, part) for role in ("confidence", *located)}
    if not sources["id"] and not sources["audio"]:
        raise _no_id_column(part)
    if sources["id"]:
        needed = dict.fromkeys(name for name in sources.values() if name)
        part = part.with_table(part.table[list(needed)])
    part = standardise(replace(part, folders=()), {"text": None, **sources})
    return part.with_table(part.table[columns_among(part.table, "id", "hypothesis", "confidence")])


def join_hypotheses(corpus: Part, hypotheses: Part) -> tuple[Part, Ledger]:
    """The corpus with these hypotheses, null where it has none, and a ledger of the spare ones."""
    if corpus.key == "position" and hypotheses.key != "recording":
        raise _no_id_column(corpus)
    table, given = corpus.table, hypotheses.table
    notes = list(hypotheses.notes)
    if has_values(table, "hypothesis"):
        notes.append(_REPLACED)
    table = table.drop("hypothesis", "confidence", HYPOTHESIS_MARK, strict=False)
    # Two files of one recording each, such as ref.srt and hyp.srt, need no names to be paired.
    if table["id"].equals(given["id"]) or corpus.id_source == hypotheses.id_source == "file name":
        spare = Ledger()
    else:
        exact = look_up(table["id"], given["id"])
        # sclite ignores the case of ids.
        rows = match_loosely(corpus, given["id"], exact, ignore_case="alternatives" in table)
        if not rows.count():
            raise InputError(
                f"No id in {hypotheses.name} ({first_few(given['id'])}) matches one "
                f"in {corpus.name} ({first_few(table['id'])}), or none does so "
                "unambiguously. Paths in different folders never match. Check the files, or name "
                "the id column with --column id=NAME."
            )
        if loose := rows.count() - exact.count():
            how = "matched a hypothesis by file name or another spelling of the id"
            notes.append(Note("ids-matched-loosely", f"{counted(loose, 'utterance')} {how}."))
        spare = Ledger.of(given["id"].filter(is_spare(given["id"], rows)), NOT_IN_CORPUS)
        given = given.select(pl.all().gather(rows))
    table = table.hstack(given.drop("id"))
    if "text" in table.columns and table["text"].equals(table["hypothesis"]):
        notes.append(_SAME_AS_REFERENCES)
    return corpus.with_table(table, *notes), spare


def _no_id_column(part: Part) -> InputError:
    return InputError(
        f"{part.name} has no id column, and hypotheses are never matched by position. "
        "Name the column with --column id=NAME."
    )


def settle_missing(
    part: Part, missing: str, excused: pl.Series | None = None
) -> tuple[Part, pl.DataFrame]:
    """Apply `--missing` to null hypotheses. Returns the rows kept and those skipped.

    The ids `excused` are those that the user has already called missing: they are no error.
    """
    table = part.table
    if "hypothesis" not in table.columns:
        return part, table.clear()
    lacking = table["hypothesis"].is_null()
    if "text" in table.columns and lacking.any():
        # A row that is not to be scored needs no hypothesis.
        lacking &= table["text"].is_not_null() & ~marked_to_ignore(table["text"])
    if missing == "error" and excused is not None and len(excused):
        unexplained = lacking & ~table["id"].is_in(excused.implode())
        missing, lacking = ("error", unexplained) if unexplained.any() else ("skip", lacking)
    count = int(lacking.sum())
    if not count:
        return part, table.clear()
    how_many = f"{count:,} of {counted(table.height, 'utterance')}"
    if missing == "empty":
        filled = table.with_columns(pl.col("hypothesis").fill_null(""))
        note = Note("missing-as-empty", f"No hypothesis for {how_many}: scored as empty output.")
        return part.with_table(filled, note), table.clear()
    if missing == "skip" and count < table.height:
        text = f"No hypothesis for {how_many}: skipped, which flatters a system that failed there."
        note = Note("missing-skipped", text)
        return part.with_table(table.filter(~lacking), note), table.filter(lacking)
    raise InputError(
        f"No hypothesis for {how_many}: {_named(table, lacking)}. "
        "Use --missing empty to score them as silence, or --missing skip to leave them out.",
        code="no-hypothesis",
    )


def _named(table: pl.DataFrame, rows: pl.Series) -> str:
    """By their recordings, if they are whole ones: a turn's id may be only its number."""
    for column in recording_columns(table)[:1]:
        names = table[column].filter(rows).unique(maintain_order=True)
        is_whole = table[column].is_in(names.implode()).equals(rows)
        if is_whole and len(names) < rows.sum():
            return f"the turns of {first_few(names.cast(pl.String))}"
    return first_few(table["id"].filter(rows))
