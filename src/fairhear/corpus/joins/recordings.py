"""Hypotheses for whole recordings, as hypotheses for the corpus's rows."""

from dataclasses import replace

import polars as pl

from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.cells import as_name, as_number
from fairhear.corpus.columns.recordings import KALDI_RECORDING, recording_columns
from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.columns.standardise import time_columns
from fairhear.corpus.formats.transcripts import words as timed
from fairhear.corpus.joins.hypotheses import as_hypotheses
from fairhear.corpus.joins.names import recordings_named
from fairhear.corpus.joins.segments import by_time, with_tracks, word_by_word
from fairhear.corpus.joins.turns import Cutter, by_alignment
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted
from fairhear.notes import Note
from fairhear.table import NEEDS_LHOTSE, column_or_null, has_values, marked_to_ignore, null_unless

BY_TIME, BY_ALIGNMENT = "words-dealt-by-time", "words-fitted-to-utterances"
_OVERLAP = "Some reference segments overlap in time. {}, which can count correct words as errors."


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
        rows, notes = _texts(words), list[Note]()
    else:
        ours, words = _as_placed_in(files.name, corpus.table, words)
        files = null_unless(files.is_in(words["file"].unique().implode()), files)
        rows, notes = _shared_out(words, ours, files, part.name, cut)
        if blanks.HYPOTHESIS_MARK in table:
            marks = ours.select("id", file=files).join(table, on="file")
            marks = marks["id", blanks.HYPOTHESIS_MARK]
            rows = rows.join(marks, on="id", how="left", maintain_order="left")
        part = replace(part, id_source=None, key="recording")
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
        is_cut_alike = table["id"].is_in(corpus.table["id"].implode()).all()
    else:
        is_cut_alike = bool(ids or choices.find("audio", part))
    if is_cut_alike:
        return part
    numbered = table.drop(ids or [], strict=False).with_row_index("id").cast({"id": pl.String})
    texts = as_hypotheses(part.with_table(numbered), choices).table
    first, last = time_columns(table)
    start, end = (
        as_number(table[name], part.separator)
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


def _texts(words: pl.DataFrame) -> pl.DataFrame:
    return words.group_by("id", maintain_order=True).agg(
        hypothesis=timed.joined(), confidence=pl.mean("confidence")
    )


def _shared_out(
    words: pl.DataFrame, corpus: pl.DataFrame, files: pl.Series, source: str, cut: Cutter | None
) -> tuple[pl.DataFrame, list[Note]]:
    """A hypothesis for each row whose recording has one, and under their own ids the others."""
    words, segments = with_tracks(words, corpus, files, source)
    spare, words = words.filter(pl.col("track").is_null()), words.drop_nulls("track")
    segments = segments.with_columns(
        unscored=segments["text"].is_null() | marked_to_ignore(segments["text"])
    )
    tracks = _plan(words, segments, source, cut)
    found, notes = [_texts(spare)] if spare.height else [], list[Note]()
    if tracks["needs_times"].any():
        dealt, words, segments, notes = _deal_out(words, segments, tracks)
        found.append(dealt)
    if segments.height:
        assert cut
        found.append(by_alignment(words, segments, cut))
        notes += _alignment_notes(segments)
    return pl.concat(found, how="vertical_relaxed") if found else _texts(spare), notes


def _plan(
    words: pl.DataFrame, segments: pl.DataFrame, source: str, cut: Cutter | None
) -> pl.DataFrame:
    """For each track, whether some words go by their times, and whether all do."""
    ours = segments.group_by("track").agg(
        pl.first("file", "untimed"),
        rows=pl.len(),
        is_stm=pl.all("alternatives"),
        some_unscored=pl.any("unscored"),
        all_unscored=pl.all("unscored"),
    )
    theirs = words.group_by("track").agg(
        is_ctm=pl.all("alternatives"),
        has_times=(pl.col("start").count() > 0) | (pl.col("word") == "").all(),
        has_choices=(pl.col("alternatives") & (pl.col("word") == "{")).any(),
    )
    is_timed = pl.col("has_times") & ~pl.col("untimed")
    as_sclite = pl.col("is_ctm") & (pl.col("is_stm") | bool(cut and cut.as_sclite)) & is_timed
    cannot_align = pl.col("has_choices") | pl.col("all_unscored") | (cut is None)
    times_alone = as_sclite | cannot_align | (pl.col("rows") == 1)
    tracks = ours.join(theirs, on="track").with_columns(
        times_alone=times_alone, needs_times=times_alone | pl.col("some_unscored")
    )
    if (lacking := tracks.filter("needs_times", ~is_timed, pl.col("rows") > 1)).height:
        name, untimed, unscored = lacking.sort("track")["file", "untimed", "some_unscored"].row(0)
        cause = "some are not transcribed" if unscored else "they cannot be aligned here"
        remedy = "each row an offset and a duration" if untimed else "hypotheses with times"
        raise InputError(
            f"The words in {source} cannot be shared among the utterances of the recording {name}: "
            f"{cause}, and there are no times. Give {remedy}, or hypotheses by utterance id."
        )
    return tracks


def _deal_out(
    words: pl.DataFrame, segments: pl.DataFrame, tracks: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame, list[Note]]:
    """The hypotheses of the rows that go by time, and the words and rows that remain."""
    needs_times, times_alone = (
        pl.col("track").is_in(tracks.filter(name)["track"].implode())
        for name in ("needs_times", "times_alone")
    )
    taken = times_alone | pl.col("unscored")
    dealt = by_time(word_by_word(words.filter(needs_times)), segments).join(
        segments.select("id", "unscored", since="start", until="end"),
        on="id",
        maintain_order="left",
    )
    inside = pl.col("unscored") & pl.col("middle").is_between("since", "until")
    texts = _texts(dealt.filter(times_alone | inside))
    rows = segments.filter(taken)[["id"]].join(texts, on="id", how="left", maintain_order="left")
    # A track whose every word is taken keeps an empty one, for its other rows.
    remaining = dealt.filter(~times_alone).with_columns(
        word=pl.when(inside).then(pl.lit("")).otherwise("word"),
        confidence=pl.when(~inside).then("confidence"),
    )
    remaining = remaining.filter(~inside | pl.col("track").is_first_distinct())
    words = pl.concat([words.filter(~needs_times), remaining[words.columns]])
    notes = []
    scored = segments.filter(times_alone, ~pl.col("unscored"))
    if _overlaps(scored):
        rule = "As in sclite, the words there go to the earlier one"
        notes.append(Note("overlapping-segments", _OVERLAP.format(rule)))
    return (
        rows.with_columns(pl.col("hypothesis").fill_null("")),
        words.sort("track", maintain_order=True),
        segments.filter(~taken),
        notes,
    )


def _overlaps(segments: pl.DataFrame) -> bool:
    return ((segments["start"] < segments["earlier_reach"]) & ~segments["untimed"]).any()


def _alignment_notes(segments: pl.DataFrame) -> list[Note]:
    shared = segments.filter(pl.col("track").is_duplicated())
    if shared.is_empty():
        return []
    text = (
        f"Each of {counted(shared['file'].n_unique(), 'recording')} was aligned whole, and its "
        f"errors went to its turns, {shared.height:,} in all."
    )
    if shared["untimed"].any():
        text += " Turns without times were taken to be in the order spoken."
    notes = [Note(BY_ALIGNMENT, text)]
    if _overlaps(shared):
        rule = "They were aligned in the order in which they begin"
        notes.append(Note("overlapping-segments", _OVERLAP.format(rule)))
    return notes
