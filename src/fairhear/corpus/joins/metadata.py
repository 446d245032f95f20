"""Metadata from a second table, with a row for each speaker or each recording."""

import polars as pl

from fairhear.corpus.columns.cells import as_name, typed
from fairhear.corpus.columns.recordings import RECORDING_NAME
from fairhear.corpus.columns.roles import ColumnChoices, folded, usual_role
from fairhear.corpus.columns.zip_codes import zip_notes
from fairhear.corpus.joins.names import recordings_named
from fairhear.corpus.overlap.copies import without_copy_marks
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted, first_few, itemised
from fairhear.notes import Note
from fairhear.table import RESERVED, has_values, repeated


def join_metadata(corpus: Part, about: Part, choices: ColumnChoices) -> Part:
    """By speaker or, if the table names none, by recording. Numbered speakers need both."""
    speaker = choices.find("speaker", about)
    if speaker and not _needs_recordings(corpus, as_name(about.table[speaker], about)):
        return _by_speaker(corpus, about, speaker, choices)
    column, recordings = _recordings(corpus, about, choices)
    names = about.table.columns
    if speaker is None and (column is None or _lists_speakers(corpus, about, column)):
        speaker = next((name for name in names if folded(name) == "id"), None)
        if speaker is None and choices.speaker_is_id:
            speaker = choices.find("id", about) or choices.find("audio", about)
        column = None
    if column is None or recordings is None:
        if speaker is None:
            raise InputError(
                f"{about.name} has no speaker column among {about.listed_columns}, and none that "
                "names the corpus's recordings. Name one with --column speaker=NAME or "
                "--column recording=NAME."
            )
        return _by_speaker(corpus, about, speaker, choices)
    if speaker is None:
        return _joined(corpus, recordings, _keyed(about, column, "recording", choices), "recording")
    # The corpus may already have the recording's name before the number.
    number = corpus.table["speaker"].str.replace(r"^.*:", "")
    pair = as_name(about.table[column], about) + ":" + as_name(about.table[speaker], about)
    about = about.with_table(about.table.drop(column).with_columns(pair.alias(speaker)))
    keyed = _keyed(about, speaker, "speaker", choices)
    return _joined(corpus, recordings + ":" + number, keyed, "speaker")


def _needs_recordings(corpus: Part, speakers: pl.Series) -> bool:
    """Whether the table's speakers are not the corpus's by their names alone."""
    if not has_values(corpus.table, "speaker"):
        return False
    is_known = speakers.is_in(corpus.table["speaker"].unique().implode()).any()
    return not is_known or len(repeated(speakers)) > 0


def _lists_speakers(corpus: Part, about: Part, column: str) -> bool:
    """A column named `id` may hold either. Where it fits both, it is the speaker's."""
    if not has_values(corpus.table, "speaker"):
        return False
    ids = (as_name(values, about) for values in about.table if folded(values.name) == "id")
    return any(each.is_in(corpus.table["speaker"].unique().implode()).any() for each in ids)


def _recordings(
    corpus: Part, about: Part, choices: ColumnChoices
) -> tuple[str | None, pl.Series | None]:
    """The table's column of recordings, and its value for each row of the corpus."""
    columns = about.table.columns
    chosen = choices.chosen("recording", columns)
    likely = [name for name in columns if RECORDING_NAME.fullmatch(folded(name))]
    likely += [name for name in columns if usual_role(name) in ("id", "audio")]
    for column in [chosen] if chosen else likely:
        names = as_name(about.table[column], about).drop_nulls().unique()
        if len(names) and (found := recordings_named(corpus, names, or_rows=True)) is not None:
            return column, found
    return None, None


def _by_speaker(corpus: Part, about: Part, column: str, choices: ColumnChoices) -> Part:
    if not has_values(corpus.table, "speaker"):
        raise InputError(
            f"{corpus.name} has no speaker column to join {about.name} by. "
            "Name it with --column speaker=NAME."
        )
    about, names = _keyed(about, column, "speaker", choices), corpus.table["speaker"]
    # A copy's speaker, such as sp0.9-anna, is described by the original's row.
    distinct = names.unique()
    unlisted = distinct.filter(~distinct.is_in(about.table["id"].implode()))
    return _joined(corpus, names.replace(unlisted, without_copy_marks(unlisted)), about, "speaker")


def _keyed(part: Part, key: str, kind: str, choices: ColumnChoices) -> Part:
    """With a row for each `id`, which is a speaker or a recording, as `kind` says."""
    names = part.table.columns
    renamed = {name: f"{kind}_{name}" for name in names if name in RESERVED and name != key}
    renamed = {old: f"source_{old}" if new in RESERVED else new for old, new in renamed.items()}
    if zip_column := choices.chosen("zip", names):
        renamed[zip_column] = "zip"
    written = part.table.drop(key).rename(renamed).with_columns(id=as_name(part.table[key], part))
    table = typed(part.with_table(written))
    notes = [note.about(f"In the {kind} table") for note in zip_notes(written, table)]
    table = table.unique(maintain_order=True)
    if table["id"].has_nulls():
        raise InputError(f"{part.name} has a row with no {key}. Fill it in, or delete the row.")
    if len(twice := repeated(table["id"])):
        raise InputError(
            f"{part.name} has differing rows for {itemised(twice, kind)}. Keep one row for each."
        )
    return part.with_table(table, *notes)


def _joined(corpus: Part, keys: pl.Series, about: Part, kind: str) -> Part:
    """`keys` has the `id` in `about` of each row of the corpus."""
    listed, ours = about.table["id"], keys.drop_nulls().unique(maintain_order=True)
    absent = int((~ours.is_in(listed.implode())).sum())
    if absent == len(ours):
        raise InputError(
            f"No {kind} in {about.name} ({first_few(listed)}) matches "
            f"one in {corpus.name} ({first_few(ours)}). Spell them alike in both."
        )
    added = keys.to_frame("id").join(about.table, on="id", how="left", maintain_order="left")
    columns = [_merged(corpus, new, about.name, keys, kind) for new in added.drop("id")]
    notes = list(about.notes)
    if absent:
        text = (
            f"The {kind} table lacks {absent:,} of {counted(len(ours), kind)}, whose "
            "metadata is unknown. A spreadsheet may have dropped zeros from the ids."
        )
        notes.append(Note(f"{kind}s-not-described", text))
    return corpus.with_table(corpus.table.with_columns(columns), *notes)


def _merged(corpus: Part, new: pl.Series, source: str, keys: pl.Series, kind: str) -> pl.Series:
    """The second table fills gaps in a column that the corpus has too, but may not contradict."""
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
            f"{kind.capitalize()} {keys[row]} has {new.name} {old[row]!r} in {corpus.name} "
            f"but {new[row]!r} in {source}. Correct one, or rename a column."
        )
    return old.fill_null(new)
