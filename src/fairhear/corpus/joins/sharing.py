"""Sharing a recording's words among its rows: by what was said or, where that fails, by time."""

import polars as pl

from fairhear.corpus.formats.transcripts.words import texts_by_id
from fairhear.corpus.joins.segments import by_time, with_tracks, word_by_word
from fairhear.corpus.joins.turns import Cutter, by_alignment
from fairhear.errors import InputError, counted, first_few
from fairhear.notes import Note
from fairhear.table import marked_to_ignore

_BY_TIME = Note(
    "words-dealt-by-time",
    "As in sclite, each word went to a segment by its time alone, so one that is a little early or "
    "late can count as two errors. Output in other formats is aligned whole, which is kinder.",
)
_BY_SPEAKER = Note(
    "turns-sorted-by-speaker",
    "The turns have no times, and seem to be sorted by speaker. If so, most of these errors are "
    "false: put the rows in the order spoken, or give each a start.",
)
_OVERLAP = "Some reference segments overlap in time. {}, which can count correct words as errors."


def shared_out(
    words: pl.DataFrame, corpus: pl.DataFrame, files: pl.Series, source: str, cut: Cutter | None
) -> tuple[pl.DataFrame, list[Note]]:
    """A hypothesis for each row whose recording has one, and under their own ids the others."""
    words, segments = with_tracks(words, corpus, files, source)
    spare, words = words.filter(pl.col("track").is_null()), words.drop_nulls("track")
    segments = segments.with_columns(
        unscored=segments["text"].is_null() | marked_to_ignore(segments["text"])
    )
    found, notes = [texts_by_id(spare)] if spare.height else [], list[Note]()
    if (tracks := _plan(words, segments, source, cut)) is not None:
        dealt, words, segments, notes = _deal_out(words, segments, tracks)
        found.append(dealt)
    if segments.height:
        assert cut
        found.append(by_alignment(words, segments, cut))
        notes += _alignment_notes(segments) + _silence_notes(segments, found[-1]["hypothesis"])
    return pl.concat(found, how="vertical_relaxed") if found else texts_by_id(spare), notes


def _plan(
    words: pl.DataFrame, segments: pl.DataFrame, source: str, cut: Cutter | None
) -> pl.DataFrame | None:
    """For each track, whether some words go by their times, and whether all do. None if none."""
    is_plain = not (segments["unscored"].any() or words["alternatives"].any())
    if cut and is_plain and segments["track"].is_duplicated().all():
        return None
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
    return tracks if tracks["needs_times"].any() else None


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
    texts = texts_by_id(dealt.filter(times_alone | inside))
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
    if scored["track"].is_duplicated().any():
        notes.append(_BY_TIME)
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
    text = "Each recording was aligned whole, and its errors went to its turns."
    if shared["untimed"].any():
        text += " Turns without times were taken to be in the order spoken."
    notes = [Note("words-fitted-to-utterances", text)]
    if _are_sorted_by_speaker(shared.filter("untimed")):
        notes.append(_BY_SPEAKER)
    if _overlaps(shared):
        rule = "They were aligned in the order in which they begin"
        notes.append(Note("overlapping-segments", _OVERLAP.format(rule)))
    return notes


def _silence_notes(turns: pl.DataFrame, heard: pl.Series) -> list[Note]:
    """An empty file for a whole call is more often a failed job than a deaf recogniser."""
    is_heard = heard != ""
    if is_heard.all():
        return []
    files = turns["file"].filter(turns["text"] != "").unique(maintain_order=True)
    silent = files.filter(~files.is_in(turns["file"].filter(is_heard).unique().implode()))
    if silent.is_empty():
        return []
    text = f"Nothing was heard in {counted(len(silent), 'whole recording')}"
    rule = "Every word there counts as an error. If a job failed, remove its output."
    return [Note("recordings-silent", f"{text}: {first_few(silent)}. {rule}", f"{text}. {rule}")]


def _are_sorted_by_speaker(turns: pl.DataFrame) -> bool:
    """Whether recordings have several speakers, and none is ever heard again after another."""
    voices = turns.select(pl.struct("track", "speaker")).to_series()
    people = voices.n_unique()
    return turns["track"].n_unique() < people == len(voices.rle()) <= turns.height / 2
