"""Who counts as one piece of evidence: a person, a recording or an area, and never a copy."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from fairhear.arrays import Indices, Mask
from fairhear.corpus.columns.identifiers import NUMBERED_SPEAKER
from fairhear.corpus.columns.labels import FEW_NUMBERS
from fairhear.corpus.columns.recordings import RECORDING_NAME
from fairhear.corpus.columns.roles import folded
from fairhear.corpus.columns.zip_codes import holds_areas
from fairhear.corpus.overlap.copies import originals, with_original_speakers, without_copy_marks
from fairhear.notes import Note
from fairhear.table import AUDIO_BYTES, speaker_is_known

SPEAKER, RECORDING, AREA = "speaker", "recording", "area"
_LIFELONG = re.compile(r"(^|_)(age|gender|sex|accent|dialect|l1|race|ethnicity)s?($|_)")
# A label belongs to a place when it fills half of those that it is in, or comes in bunches of
# this many speakers. Below the least bunch, counting speakers errs too little to matter.
_LEAST_BUNCH, _PLAIN_BUNCH = 1.25, 2.5


@dataclass(frozen=True, eq=False)
class Unit:
    """One way of counting. Each row has a number below `count`."""

    kind: str
    numbers: Indices
    count: int

    @classmethod
    def of(cls, kind: str, values: pl.Series) -> Unit:
        """Numbered in sorted order, so that no result depends on the rows' order. Nulls last."""
        ranks = values.rank("dense")
        numbers = (ranks.fill_null(values.n_unique()) - 1).to_numpy().astype(np.intp)
        return cls(kind, numbers, int(numbers.max()) + 1)


@dataclass(frozen=True, eq=False)
class Place:
    """Recordings or areas that speakers share. A visit is one speaker in one of them."""

    column: str
    unit: Unit
    visits: Unit
    place_of_visit: Indices

    def holds(self, inside: Mask, outside: Mask) -> bool:
        """Whether a cohort comes in whole places, so that its speakers share their luck."""
        ours, theirs = (self._rows_by_visit(rows) for rows in (inside, outside))
        visited = ours + theirs > 0
        member, place = ours[visited] / (ours + theirs)[visited], self.place_of_visit[visited]
        if not len(member) or not np.ptp(member):
            return False
        member = member if member.mean() <= 0.5 else 1 - member
        # Kish's design effect, were the speakers of a place all alike.
        excess = member - member.mean()
        bunch = np.square(np.bincount(place, excess)).sum() / np.square(excess).sum()
        crowd = np.average(np.bincount(place)[place], weights=member)
        return bool(bunch >= np.clip((1 + crowd) / 2, _LEAST_BUNCH, _PLAIN_BUNCH))

    def is_shared(self, rows: Mask) -> bool:
        """Whether several speakers of these rows are in one place."""
        return bool(np.bincount(self.place_of_visit, self._rows_by_visit(rows) > 0).max() > 1)

    def _rows_by_visit(self, rows: Mask) -> Indices:
        return np.bincount(self.visits.numbers[rows], minlength=self.visits.count)


@dataclass(frozen=True, eq=False)
class Units:
    """The rows without a speaker may all be one person's, so they share the last number."""

    speakers: Unit
    has_speaker: Mask
    places: tuple[Place, ...]
    originals: Unit | None
    """None where no row is a copy of another."""

    @classmethod
    def of(cls, table: pl.DataFrame) -> Units:
        table = with_people(table)[0]
        known = speaker_is_known(table)
        speakers = Unit.of(SPEAKER, pl.select(pl.when(known).then(table["speaker"])).to_series())
        columns = place_columns(table).items()
        places = (_place(kind, table[column], speakers) for column, kind in columns)
        sources = originals(table)
        copied = None if sources.equals(table["id"]) else Unit.of("utterance", sources)
        return cls(speakers, known.to_numpy(), tuple(filter(None, places)), copied)

    def between(self, inside: Mask, outside: Mask, own: Collection[str] = ()) -> list[Unit]:
        """What a cohort's gap must hold over. One `own` column's place is itself the question."""
        places = (place for place in self.places if place.column not in own)
        return [self.speakers, *(place.unit for place in places if place.holds(inside, outside))]

    def within(self, rows: Mask, own: Collection[str] = ()) -> Iterator[Unit]:
        """What a change for these rows must hold over: a new model can suit a whole recording."""
        yield self.speakers
        for place in self.places:
            counts = place.unit.kind == RECORDING or place.holds(rows, ~rows)
            if counts and place.column not in own and place.is_shared(rows):
                yield place.unit

    def held_out_whole(self, table: pl.DataFrame, columns: Sequence[str]) -> list[Place]:
        """The places that a search may not cut through: recordings, and areas with labels."""

        def has_label(place: Place) -> bool:
            rows = table.select(*columns, _place=pl.Series(place.unit.numbers))
            return any(
                rows.n_unique([name, "_place"]) <= 1.2 * place.unit.count for name in columns
            )

        several = (place for place in self.places if place.unit.count > 1)
        return [place for place in several if place.unit.kind == RECORDING or has_label(place)]

    def blocks(self, places: Sequence[Place]) -> Indices:
        """For each speaker, a number shared with those who mostly speak in the same place."""
        if not places:
            return np.arange(self.speakers.count)
        place = min(places, key=lambda place: place.unit.count)
        rows = pl.DataFrame({"speaker": self.speakers.numbers, "place": place.unit.numbers})
        usual = rows.group_by("speaker").agg(pl.col("place").mode().min()).sort("speaker")
        return usual["place"].to_numpy()

    def originals_share(self, rows: Mask) -> float:
        """A third, where each of these rows is there three times."""
        if self.originals is None or not rows.any():
            return 1.0
        return np.count_nonzero(np.bincount(self.originals.numbers[rows])) / np.count_nonzero(rows)


def place_columns(table: pl.DataFrame) -> dict[str, str]:
    """The columns that tell a row's RECORDING or AREA."""

    def kind_of(name: str) -> str | None:
        if table.schema[name] != pl.String and not table.schema[name].is_integer():
            return None
        if holds_areas(name):
            return AREA
        if name == "audio":
            return None if AUDIO_BYTES in table.columns else RECORDING
        found = RECORDING_NAME.fullmatch(folded(name))
        return (
            RECORDING if found and (found["id"] or found["sure"] or _are_ids(table[name])) else None
        )

    return {name: kind for name in table.columns if (kind := kind_of(name))}


def with_people(table: pl.DataFrame) -> tuple[pl.DataFrame, list[Note]]:
    """With one `speaker` for each person: their copies' too, and not their namesakes'."""
    table = with_original_speakers(table)
    traits = [name for name in table.columns if _LIFELONG.search(folded(name))]
    names = table["speaker"].filter(speaker_is_known(table)).unique()
    are_numbers = len(names) > 1 and names.str.contains(NUMBERED_SPEAKER).all()
    for column, kind in place_columns(table).items() if traits or are_numbers else ():
        if kind != RECORDING:
            continue
        if any(_tells_apart(table, column, trait) for trait in traits):
            why = "as their labels show"
        elif not traits and _counts_from_the_start(table, column):
            why = "as it seems (if one number is one person throughout, give them names)"
        else:
            continue
        recording = without_copy_marks(table[column].cast(pl.String))
        person = pl.when(speaker_is_known(table)).then(pl.format("{} in {}", "speaker", recording))
        text = (
            f"The speakers' names start again in each recording, {why}, so each recording's "
            "speakers were counted as other people."
        )
        renamed = table.with_columns(speaker=pl.coalesce(person, "speaker"))
        return renamed, [Note("speakers-by-recording", text)]
    return table, []


def _counts_from_the_start(table: pl.DataFrame, recording: str) -> bool:
    """Whether two of the numbers are in nearly every recording, as a diariser would have it."""
    if folded(recording).startswith("session"):
        # The same people may well come back for each session.
        return False
    visits = table.filter(speaker_is_known(table)).select("speaker", place=recording).unique()
    casts, appearances = (visits[name].unique_counts().sort() for name in ("place", "speaker"))
    is_everywhere = appearances[-2] >= 0.8 * len(casts)
    return bool(len(casts) > 1 and is_everywhere and len(appearances) <= 2 * casts[-1])


def _tells_apart(table: pl.DataFrame, recording: str, trait: str) -> bool:
    """Whether most speakers' age, say, differs between the recordings that they share."""
    rows = table.select("speaker", place=pl.col(recording).hash(), trait=pl.col(trait).hash())
    rows = rows.filter(table[trait].is_not_null()).unique()
    visits = rows.n_unique(["speaker", "place"])
    if rows.height > 1.2 * visits or visits < 1.5 * rows["place"].n_unique():
        return False
    changing = rows.group_by("speaker").agg(pl.n_unique("trait") > 1)["trait"]
    # Diarisers number from 0 each time, so few names fill many recordings.
    is_numbered = len(changing) <= 2 * rows["place"].unique_counts().to_numpy().max(initial=0)
    return bool(is_numbered and 2 * changing.sum() > len(changing))


def _are_ids(values: pl.Series) -> bool:
    """`call` may as well say inbound or outbound, and `session` number each speaker's visits."""
    names = values.unique().drop_nulls().cast(pl.String)
    if len(names) > FEW_NUMBERS:
        return True
    is_counter = folded(values.name) == "session" and names.str.contains(r"^\d$").all()
    return names.str.contains(r"\d").all() and not is_counter


def _place(kind: str, values: pl.Series, speakers: Unit) -> Place | None:
    """None unless speakers share a place. A speaker whose place is unknown is alone in one."""
    names = without_copy_marks(values.cast(pl.String).replace("", None))
    if names.hash().n_unique() == len(names):
        return None
    alone = pl.Series(speakers.numbers) + len(names)
    unit = Unit.of(kind, names.rank("dense").cast(pl.Int64).fill_null(alone + 1))
    visits = Unit.of(kind, pl.Series(unit.numbers * speakers.count + speakers.numbers))
    if visits.count == unit.count:
        return None
    place_of_visit = np.empty(visits.count, np.intp)
    place_of_visit[visits.numbers] = unit.numbers
    return Place(values.name, unit, visits, place_of_visit)
