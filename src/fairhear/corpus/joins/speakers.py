"""Who speaks in each row, and speaker metadata from a second table."""

import polars as pl

from fairhear.corpus.columns.cells import as_name, typed
from fairhear.corpus.columns.labels import UNKNOWN
from fairhear.corpus.columns.roles import ColumnChoices, folded
from fairhear.corpus.columns.zip_codes import zip_notes
from fairhear.corpus.overlap.copies import originals, without_copy_marks
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, first_few, itemised
from fairhear.notes import Note
from fairhear.table import (
    RESERVED,
    column_or_null,
    has_speakers,
    has_values,
    repeated,
    speaker_is_known,
)

_NOBODY = (
    rf"(?i)^({'|'.join(UNKNOWN)}|none|nil|undefined|missing|anonymous|-1?|\?+"
    r"|[<\[]?unk[>\]]?|(speaker[_ ])?unknown([_ ]speaker)?)$"
)
NO_SPEAKERS = Note(
    "no-speakers",
    "No speakers are given, so there are figures but no verdicts or intervals: the rows may all "
    "be one person's. Name the column with --column speaker=NAME, or give --column speaker=id if "
    "every row is another person.",
)


def with_speakers(part: Part, choices: ColumnChoices) -> Part:
    """A row without a speaker gets its own id as one."""
    given = column_or_null(part.table, "speaker", pl.String)
    speaker = pl.when(~given.str.contains(_NOBODY)).then(given)
    table = part.table.with_columns(speaker.fill_null(pl.col("id")))
    if choices.speaker_is_id or (choices.names("speaker") and not has_speakers(table)):
        is_own = part.table.select(given == pl.col("id")).to_series() & ~speaker_is_known(table)
        # Spelt unlike the id, so that it is still a known speaker in whatever is written.
        own_name = "speaker-" + originals(table)
        table = table.with_columns(speaker=pl.when(is_own).then(own_name).otherwise("speaker"))
    if not has_speakers(table):
        return part.with_table(table, NO_SPEAKERS)
    if unknown := int((~speaker_is_known(table)).sum()):
        note = (
            f"No speaker is given for {counted(unknown, 'row')}. They are in the figures, "
            "but count as no more evidence than one person's would."
        )
        return part.with_table(table, Note("some-speakers-unknown", note))
    return part.with_table(table)


def join_speaker_table(corpus: Part, speakers: Part, choices: ColumnChoices) -> Part:
    if not has_values(corpus.table, "speaker"):
        raise InputError(
            f"{corpus.name} has no speaker column to join {speakers.name} by. "
            "Name it with --column speaker=NAME."
        )
    speakers = _by_speaker(speakers, choices)
    about, names = speakers.table, corpus.table["speaker"]
    listed = about["speaker"].implode()
    # A copy's speaker, such as sp0.9-anna, is described by the original's row.
    distinct = names.unique()
    unlisted = distinct.filter(~distinct.is_in(listed))
    names = names.replace(unlisted, without_copy_marks(unlisted))
    ours = names.drop_nulls().unique(maintain_order=True)
    absent = int((~ours.is_in(listed)).sum())
    if absent == len(ours):
        raise InputError(
            f"No speaker in {speakers.name} ({first_few(about['speaker'])}) matches "
            f"one in {corpus.name} ({first_few(ours)}). Spell them alike in both."
        )
    added = names.to_frame().join(about, on="speaker", how="left", maintain_order="left")
    columns = [_merged(corpus, new, speakers.name) for new in added.drop("speaker")]
    notes = list(speakers.notes)
    if absent:
        text = (
            f"The speaker table lacks {absent:,} of {counted(len(ours), 'speaker')}, whose "
            "metadata is unknown. A spreadsheet may have dropped zeros from the ids."
        )
        notes.append(Note("speakers-not-described", text))
    return corpus.with_table(corpus.table.with_columns(columns), *notes)


def _by_speaker(part: Part, choices: ColumnChoices) -> Part:
    names = part.table.columns
    key = choices.find("speaker", part) or next((n for n in names if folded(n) == "id"), None)
    if key is None and choices.speaker_is_id:
        key = choices.find("id", part) or choices.find("audio", part)
    if key is None:
        raise InputError(
            f"{part.name} has no speaker column among {part.listed_columns}. "
            "Name it with --column speaker=NAME."
        )
    renamed = {name: f"speaker_{name}" for name in names if name in RESERVED and name != key}
    if zip_column := choices.chosen("zip", names):
        renamed[zip_column] = "zip"
    written = part.table.drop(key).rename(renamed).with_columns(id=as_name(part.table[key], part))
    table = typed(part.with_table(written))
    notes = [note.about("In the speaker table") for note in zip_notes(written, table)]
    table = table.rename({"id": "speaker"}).unique(maintain_order=True)
    if table["speaker"].has_nulls():
        raise InputError(f"{part.name} has a row with no {key}. Fill it in, or delete the row.")
    if len(twice := repeated(table["speaker"])):
        raise InputError(
            f"{part.name} has differing rows for {itemised(twice, 'speaker')}. "
            "Keep one row for each."
        )
    return part.with_table(table, *notes)


def _merged(corpus: Part, new: pl.Series, source: str) -> pl.Series:
    """The speaker table fills gaps in a column that the corpus has too, but may not contradict."""
    same = (name for name in corpus.table.columns if folded(name) == folded(new.name))
    new = new.alias(next(same, new.name))
    if not has_values(corpus.table, new.name):
        return new
    old = corpus.table[new.name]
    if old.dtype != new.dtype:
        common = pl.Float64 if old.dtype.is_numeric() and new.dtype.is_numeric() else pl.String
        old, new = old.cast(common), new.cast(common)
    if old.dtype == pl.String:
        old = old.replace("", None)
        ours, theirs = (each.str.strip_chars().str.to_lowercase() for each in (old, new))
        differs = ours != theirs
    else:
        differs = (old != new) & old.is_not_null() & new.is_not_null()
    if differs.any():
        row = differs.arg_true()[0]
        raise InputError(
            f"Speaker {corpus.table['speaker'][row]} has {new.name} {old[row]!r} in {corpus.name} "
            f"but {new[row]!r} in {source}. Correct one, or rename a column."
        )
    return old.fill_null(new)
