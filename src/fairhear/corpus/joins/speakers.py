"""Who speaks in each row."""

import polars as pl

from fairhear.corpus.columns.identifiers import NOBODY
from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.overlap.copies import originals
from fairhear.corpus.part import Part
from fairhear.errors import counted
from fairhear.notes import Note
from fairhear.table import column_or_null, has_speakers, speaker_is_known

NO_SPEAKERS = Note(
    "no-speakers",
    "No speakers are given, so there are figures but no verdicts or intervals: the rows may all "
    "be one person's. Name the column with --column speaker=NAME, or give --column speaker=id if "
    "every row is another person.",
)


def with_speakers(part: Part, choices: ColumnChoices) -> Part:
    """A row without a speaker gets its own id as one."""
    given = column_or_null(part.table, "speaker", pl.String)
    table = part.table.with_columns(given)
    # A speaker's rows mostly stand together, which leaves few names to look at.
    names = table["speaker"].rle().struct.field("value")
    if names.str.contains(NOBODY).fill_null(True).any():
        speaker = pl.when(~given.str.contains(NOBODY)).then(given)
        table = table.with_columns(speaker.fill_null(pl.col("id")))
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
