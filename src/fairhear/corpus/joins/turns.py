"""Sharing a recording's words among its turns by what was said, for the fewest errors."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import polars as pl

from fairhear.arrays import Floats, Indices

_LONG_PAUSE_SECONDS = 2.0


@dataclass(frozen=True)
class Recordings:
    """A place is a byte of the texts `heard`, end to end with a space after each."""

    names: pl.Series
    heard: pl.Series
    turns: pl.DataFrame
    """`id`, `text` and `alternatives`, recording by recording, in the order spoken."""
    first_turns: Indices
    """Recording `r` has the turns from `first_turns[r]` up to `first_turns[r + 1]`."""
    expected: Floats
    """For each turn, the place at which it begins by the times, or -1."""
    places: Indices
    breaks: Floats
    """How plainly the speech breaks before each of `places`, from 0 to 1."""


class Cutter(Protocol):
    """Only the scorer knows which words are the same, so a command that scores supplies this."""

    @property
    def as_sclite(self) -> bool:
        """Whether a ctm's words are to go by their times alone."""

    def __call__(self, recordings: Recordings) -> Indices:
        """For each turn, the place at which its words begin."""


def by_alignment(words: pl.DataFrame, turns: pl.DataFrame, cut: Cutter) -> pl.DataFrame:
    """`id`, `hypothesis` and `confidence` of each turn. Both tables are sorted by `track`."""
    sizes = words["word"].str.len_bytes().to_numpy().astype(np.int64) + 1
    places = np.concatenate([[0], np.cumsum(sizes)])
    first_words, first_turns = (_firsts(table["track"]) for table in (words, turns))
    text = words["word"].str.join(" ")
    edges = places[first_words]
    recordings = Recordings(
        names=words["file"].gather(first_words[:-1]),
        heard=_pieces(text, edges[:-1], edges[1:] - 1),
        turns=turns["id", "text", "alternatives"],
        first_turns=first_turns,
        expected=_expected(words, turns, places, first_words, first_turns),
        places=places[:-1],
        breaks=_breaks(words),
    )
    cuts = cut(recordings)
    # A recording may open with a word that is no token, such as <unk>. It must not be lost.
    cuts[first_turns[:-1]] = edges[:-1]
    cuts = np.minimum(cuts, np.repeat(edges[1:], np.diff(first_turns)))
    cuts = np.append(cuts, places[-1])
    return turns[["id"]].with_columns(
        hypothesis=_pieces(text, cuts[:-1], cuts[1:]).str.strip_chars(),
        confidence=_mean_confidence(words["confidence"], places, cuts),
    )


def _firsts(tracks: pl.Series) -> Indices:
    numbers = tracks.to_numpy()
    return np.concatenate([[0], np.flatnonzero(np.diff(numbers)) + 1, [len(numbers)]])


def _pieces(text: pl.Series, starts: Indices, stops: Indices) -> pl.Series:
    """Of one text, by its bytes."""
    piece = pl.lit(text).cast(pl.Binary).bin.slice(pl.lit(starts), pl.lit(stops - starts))
    return pl.select(piece.cast(pl.String)).to_series()


def _expected(
    words: pl.DataFrame, turns: pl.DataFrame, places: Indices, firsts: Indices, first_turns: Indices
) -> Floats:
    """Two turns meet halfway between them. A phrase's words are spread evenly over its time."""
    expected = np.full(turns.height, -1.0)
    if words["start"].null_count() == words.height or turns["untimed"].all():
        return expected
    times = np.column_stack([words["start"].to_numpy(), words["end"].to_numpy()])
    spans = np.column_stack([places[:-1], places[1:]])
    starts, ends, untimed = (turns[name].to_numpy() for name in ("start", "end", "untimed"))
    meetings = (starts + np.roll(np.where(np.isfinite(ends), ends, starts), 1)) / 2
    for number in range(len(firsts) - 1):
        ours, rows = slice(*firsts[number : number + 2]), slice(*first_turns[number : number + 2])
        known = np.isfinite(times[ours])
        if known.any() and not untimed[rows.start]:
            clock = np.maximum.accumulate(times[ours][known])
            expected[rows] = np.interp(meetings[rows], clock, spans[ours][known])
    return expected


def _breaks(words: pl.DataFrame) -> Floats:
    """A long pause is half of a plain break, and the recogniser's change of speaker the rest."""
    pause = (pl.col("start") - pl.col("end").shift()) / _LONG_PAUSE_SECONDS
    new_voice = (pl.col("speaker") != pl.col("speaker").shift()).fill_null(False)
    breaks = (pause.fill_nan(0).fill_null(0).clip(0, 1) + new_voice) / 2
    return words.select(breaks).to_series().to_numpy()


def _mean_confidence(confidences: pl.Series, places: Indices, cuts: Indices) -> pl.Series:
    """Of the words or phrases that each turn has a part of."""
    if confidences.null_count() == len(confidences):
        return confidences.clear(len(cuts) - 1)
    firsts, stops = (
        np.searchsorted(places, cuts[:-1], "right") - 1,
        np.searchsorted(places, cuts[1:]),
    )
    ranges = pl.select(
        row=pl.int_ranges(pl.Series(firsts), pl.Series(np.where(np.diff(cuts), stops, firsts)))
    )
    rows = ranges.with_row_index("turn").explode("row", empty_as_null=True)
    rows = rows.with_columns(confidence=confidences.gather(rows["row"]))
    return rows.group_by("turn", maintain_order=True).agg(pl.mean("confidence"))["confidence"]
