"""Hypotheses for whole recordings, as hypotheses for the corpus's rows."""

from dataclasses import replace

import polars as pl

from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.cells import as_name, as_seconds
from fairhear.corpus.columns.recordings import KALDI_RECORDING, recording_columns
from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.columns.standardise import time_columns
from fairhear.corpus.formats.transcripts import words as timed
from fairhear.corpus.joins.hypotheses import as_hypotheses
from fairhear.corpus.joins.names import recordings_named
from fairhear.corpus.joins.sharing import shared_out
from fairhear.corpus.joins.turns import Cutter
from fairhear.corpus.joins.word_times import with_word_times
from fairhear.corpus.part import Part
from fairhear.errors import InputError, first_few
from fairhear.notes import Note
from fairhear.table import NEEDS_LHOTSE, column_or_null, has_values, null_unless, repeated


def by_utterance(given: Part, corpus: Part, choices: ColumnChoices, cut: Cutter | None) -> Part:
    """`id`, `hypothesis` and perhaps `confidence`, whether `given` is by row or by recording."""
    given = _as_words(given, corpus, choices)
    part = given if given.is_words else as_hypotheses(given, choices)
    table = part.table
    names = table["file"].unique(maintain_order=True) if part.is_words else table["id"]
    files = _files_of_rows(corpus, part, names)
    if files is None and not part.is_words:
        return part
    if not part.is_words:
        table = blanks.with_marks(part).table.rename({"id": "file", "hypothesis": "word"})
    words = timed.with_ids(timed.complete(table.drop_nulls("word")))
    _check_markup(words, corpus.table, part.name)
    if files is None:
        ours, rows, notes = corpus.table, timed.texts_by_id(words), list[Note]()
    else:
        ours, words = _as_placed_in(files.name, corpus.table, words)
        words = words.with_columns(_in_one_case(words["file"], files))
        files = null_unless(files.is_in(words["file"].unique().implode()), files)
        if corpus.key == "position":
            # A spare recording's number must not pass for a row's.
            words = words.with_columns(id="recording " + pl.col("id"))
        rows, notes = shared_out(words, ours, files, part.name, cut)
        if len(twice := repeated(rows["id"])):
            raise InputError(
                f"{part.name} has hypotheses both for {first_few(twice)} and for the whole "
                "recording. Keep one or the other."
            )
        if blanks.HYPOTHESIS_MARK in table:
            marks = ours.select("id", file=files).join(table, on="file")
            marks = marks["id", blanks.HYPOTHESIS_MARK]
            rows = rows.join(marks, on="id", how="left", maintain_order="left")
        part = replace(part, id_source=None, key="recording")
    if has_values(ours, "audio") and has_values(words, "start"):
        rows = with_word_times(rows, words, ours, files)
    if not has_values(rows, "confidence"):
        rows = rows.drop("confidence")
    plain = replace(part, is_words=False, unclear_blanks=False, separator=None)
    return plain.with_table(rows, *notes)


def _files_of_rows(corpus: Part, part: Part, names: pl.Series) -> pl.Series | None:
    """For each row, the name that is its recording's. None if the names are the rows' own."""
    table = corpus.table
    is_lone = len(names) == 1 and part.id_source == corpus.id_source == "file name"
    if is_lone and table.height > 1:
        return names.new_from_index(0, table.height)
    return recordings_named(corpus, names)


def _in_one_case(names: pl.Series, known: pl.Series) -> pl.Series:
    """Lines of `CALL` among those of `call` are that recording's too."""
    known = known.drop_nulls().unique()
    others = names.filter(~names.is_in(known.implode())).unique()
    if others.is_empty():
        return names
    usual = {name.lower(): name for name in known}
    return names.replace({name: usual.get(name.lower(), name) for name in others})


def _as_placed_in(
    column: str, corpus: pl.DataFrame, words: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Without the sides and times that are not those of the recordings in this column."""
    if column == KALDI_RECORDING:
        return corpus.drop("recording_side", strict=False), words
    if column != "cut_id":
        return corpus, words
    # A row's offset is in its recording, not its cut. A mix's rows are listed in order.
    is_mix = column_or_null(corpus, NEEDS_LHOTSE, pl.String).is_not_null()
    offset = pl.when(~is_mix).then(column_or_null(corpus, "offset", pl.Float64))
    untimed = pl.lit(None, pl.Float64)
    return corpus.with_columns(offset=offset), words.with_columns(start=untimed, end=untimed)


def _as_words(part: Part, corpus: Part, choices: ColumnChoices) -> Part:
    """A table of a recogniser's own segments, which are not the corpus's, as their words."""
    table = part.table
    if part.is_words or not (columns := recording_columns(table)):
        return part
    ids = choices.find("id", part)
    if "recording_side" in table.columns and part.fixed_names:
        # An stm file, whose ids are made from its times.
        shared = table["id"].is_in(corpus.table["id"].implode()).sum()
        is_cut_alike = shared == min(table.height, corpus.table.height)
    else:
        is_cut_alike = bool(ids or choices.find("audio", part))
    if is_cut_alike:
        return part
    numbered = table.drop(ids or [], strict=False).with_row_index("id").cast({"id": pl.String})
    texts = as_hypotheses(part.with_table(numbered), choices).table
    first, last = time_columns(table)
    start, end = (
        as_seconds(table[name], part.separator)
        if name in table.columns
        else pl.lit(None, pl.Float64)
        for name in (first or "offset", last or "duration")
    )
    words = (
        texts.drop("id")
        .rename({"hypothesis": "word"})
        .with_columns(
            file=as_name(table[columns[0]], part), start=start, end=end if last else end + start
        )
    )
    if words["file"].has_nulls():
        raise InputError(f"{part.name} has a row with no {columns[0]}. Fill it in, or delete it.")
    order = ["file"] if words["start"].has_nulls() else ["file", "start"]
    words = words.with_columns(pl.col("word").fill_null("")).sort(order, maintain_order=True)
    return replace(part, table=timed.complete(words), is_words=True)


def _check_markup(words: pl.DataFrame, corpus: pl.DataFrame, source: str) -> None:
    marked_up = has_values(corpus, "alternatives") and corpus["alternatives"].all()
    if not marked_up and _has_choices(words):
        raise InputError(
            f"{source} has <ALT_BEGIN> alternatives, which need a trn or stm reference. "
            "Keep one word from each set."
        )


def _has_choices(words: pl.DataFrame) -> bool:
    return words["alternatives"].any() and (words["alternatives"] & (words["word"] == "{")).any()
