"""Hypotheses for whole recordings, as hypotheses for the corpus's rows."""

from dataclasses import replace

import polars as pl

from fairhear.corpus.columns import blanks
from fairhear.corpus.columns.roles import ColumnChoices
from fairhear.corpus.formats.manifests.kaldi import RECORDING as KALDI_RECORDING
from fairhear.corpus.formats.transcripts import words as timed
from fairhear.corpus.joins.hypotheses import as_hypotheses
from fairhear.corpus.joins.names import recordings_named
from fairhear.corpus.joins.segments import by_time, with_tracks, word_by_word
from fairhear.corpus.joins.turns import Cutter, by_alignment
from fairhear.corpus.part import Part
from fairhear.errors import InputError, counted
from fairhear.notes import Note
from fairhear.table import has_values, marked_to_ignore, null_unless

BY_TIME, BY_ALIGNMENT = "words-dealt-by-time", "words-fitted-to-utterances"
_OVERLAP = "Some reference segments overlap in time. {}, which can count correct words as errors."


def by_utterance(given: Part, corpus: Part, choices: ColumnChoices, cut: Cutter | None) -> Part:
    """`id`, `hypothesis` and perhaps `confidence`, whether `given` is by row or by recording."""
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
        ours = corpus.table
        if files.name == KALDI_RECORDING:
            # Each side is named as Kaldi names it, and not as reco2file_and_channel does.
            ours = ours.drop("recording_side", strict=False)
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
    times_alone = as_sclite | pl.col("has_choices") | pl.col("all_unscored") | (cut is None)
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
