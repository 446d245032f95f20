"""From audio and transcripts to labelled frames: encoder states beside a forced alignment."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from fairhear.arrays import AnyArray, Floats32, Ints32
from fairhear.corpus.durations import seconds_of_rows, transcribed_rows
from fairhear.corpus.overlap.copies import originals
from fairhear.corpus.overlap.leakage import speaker_keys
from fairhear.errors import InputError
from fairhear.ledger import Ledger
from fairhear.models.aligners.alignment import (
    LONGEST_SECONDS,
    OVERRUNS,
    SILENCE,
    TOO_LONG,
    Alignment,
)
from fairhear.models.aligners.ctc import CtcAligner, CtcAlignment
from fairhear.models.aligners.files import AlignmentFiles
from fairhear.models.aligners.phones import Lexicon, align_rows
from fairhear.models.inference import frames_of_rows
from fairhear.models.source import Model
from fairhear.runtime.cache import Entry
from fairhear.runtime.progress import progress
from fairhear.scoring.normalize import normalize_texts
from fairhear.table import column_or_null, has_values
from fairhear.valuation.frames.feature_files import FeatureFiles
from fairhear.valuation.frames.labelled import Frames, Numbering, Points, Regrets

_UNSPELT = CtcAlignment(np.nan, np.nan, Alignment.failed(TOO_LONG))
_OVERRUN_SECONDS = 0.3
_LEAST_REACH, _MOSTLY = 0.65, 0.8
_WORDS = {"row": pl.Int32, "word": pl.String, "start": pl.Float64, "end": pl.Float64}


@dataclass(frozen=True)
class FrameExtractor:
    """States come from `features`, or else from `layer` of `model`.

    `labels` is `phones`, `tokens`, or `given` for those of `alignments`.
    """

    labels: str
    language: str = "en"
    model: Model | None = None
    layer: int = 0
    features: FeatureFiles | None = None
    alignments: AlignmentFiles | None = None
    lexicon: Lexicon = field(default_factory=dict)
    label_numbers: Numbering = field(default_factory=Numbering)
    speaker_numbers: Numbering = field(default_factory=Numbering)

    def frames(self, corpus: pl.DataFrame, name: str, file: Path) -> Frames:
        """The states go into `file`. `name` is what messages call this corpus."""
        # By id, so that the order of the rows plays no part in any result.
        table = corpus.with_columns(column_or_null(corpus, "text", pl.String)).sort("id")
        usable, ledger = (table, Ledger()) if self.alignments else _usable_rows(table, name)
        entries, unread = self._entries(usable)
        usable = unread.drop_from(usable)
        rows = table["id"].is_in(usable["id"].implode()).arg_true()
        texts = normalize_texts(usable["text"], "default", self.language).to_list()
        given = self._alignments(usable, texts)
        model = self.model
        spell = CtcAligner(model) if model and model.source.family.has_emissions else None

        builder = _Builder(table, self, file)
        # A model's pass shows a bar of its own as its frames are read back.
        shown = usable.height if self.features else 0
        with file.open("wb") as states, progress("Reading features", shown) as advance:
            for row, entry, text, alignment in zip(rows, entries, texts, given, strict=True):
                spelling = _UNSPELT
                if spell and text is not None and entry["seconds"] <= LONGEST_SECONDS:
                    spelling = spell(entry, text)
                if builder.add(row, entry, alignment or spelling.alignment, spelling):
                    states.write(np.ascontiguousarray(entry["states"], np.float32).data)
                advance(1)
        unaligned = Ledger.from_entries(builder.failures)
        if 2 * len(unaligned) > usable.height:
            raise InputError(self._mostly_unaligned(unaligned, usable.height, name))
        if self.alignments:
            self._check_given(builder, has_values(table, "duration"))
        return builder.frames(ledger + unread + unaligned)

    def _check_given(self, builder: "_Builder", has_durations: bool) -> None:
        """For two mistakes that would otherwise give plausible numbers."""
        reach, wordy = np.median(builder.extents, axis=0)
        if wordy > _MOSTLY:
            raise InputError(
                "The labels of --alignments are the transcripts' words. Give phones, or other "
                "units that many utterances share."
            )
        if self.features and not has_durations and reach < _LEAST_REACH:
            raise InputError(
                f"Most alignments end {reach:.0%} of the way through their frames. Check "
                "--frame-step. If the rest is silence, confirm it with a duration column."
            )

    def _entries(self, table: pl.DataFrame) -> tuple[Iterator[Entry], Ledger]:
        if self.features:
            return self.features.frames_of(table)
        assert self.model
        return frames_of_rows(table, self.model, self.layer)

    def _alignments(self, table: pl.DataFrame, texts: list[str]) -> Iterable[Alignment | None]:
        """None where the CTC model's own is to be used."""
        if self.alignments:
            return self.alignments.align(table)
        if self.labels == "tokens":
            return [None] * table.height
        phones, lost = align_rows(table, texts, self.lexicon)
        reasons = iter(lost.rows.select("reason", "detail").iter_rows())
        return [row or Alignment.failed(*next(reasons)) for row in phones]

    def _mostly_unaligned(self, unaligned: Ledger, total: int, name: str) -> str:
        id_, reason, detail = unaligned.rows.row(0)
        remedy = "Check --language. --lexicon adds words, and --labels tokens needs no dictionary."
        if self.alignments:
            remedy = (
                "Name each alignment by its utterance's id or its recording, with times in seconds."
            )
            if self.features:
                remedy += " Check --frame-step too."
        return (
            f"{len(unaligned):,} of the {total:,} utterances of {name} cannot be aligned. "
            f"The first is {id_}: {reason}{f' ({detail})' if detail else ''}. {remedy}"
        )


class _Builder:
    """Gathers all but the states, an utterance at a time."""

    def __init__(self, table: pl.DataFrame, extractor: FrameExtractor, file: Path) -> None:
        self._table, self._extractor, self._file = table, extractor, file
        self._figures = np.full((3, table.height), np.nan)
        self._frames: list[tuple[AnyArray, ...]] = []
        self._regrets = [(np.zeros(0, np.float32), np.zeros(0, np.int32), np.zeros(0, np.float32))]
        self._words: list[tuple[int, str, float, float]] = []
        self._width, self._step = 0, 0.0
        self.extents: list[tuple[float, float]] = []
        """How far each given alignment reaches, and the share of its labels that are its words."""
        self.failures: list[tuple[str, str, str | None]] = []

    def add(self, row: int, entry: Entry, alignment: Alignment, spelling: CtcAlignment) -> bool:
        """Whether the utterance has labelled frames."""
        id_, times, width = self._table["id"][row], entry["times"], entry["states"].shape[1]
        if self._width not in (0, width):
            raise InputError(f"{id_} has {width} features a frame, and others have {self._width}.")
        self._width, self._step = width, float(entry["step"])
        self._figures[:, row] = entry["seconds"], spelling.loss, spelling.unsure
        if not (spelt := spelling.alignment).failure:
            self._regrets.append((spelt.regrets, *_placed(row, spelt.starts)))
        timed = alignment if len(alignment.words) else spelt
        spans = zip(timed.words.tolist(), timed.word_spans.tolist(), strict=True)
        self._words += [(row, word, start, end) for word, (start, end) in spans]

        spoken = alignment.starts[alignment.labels != SILENCE]
        if len(spoken) and spoken[-1] > entry["seconds"] + _OVERRUN_SECONDS:
            alignment = Alignment.failed(OVERRUNS)
        if alignment.failure:
            self.failures.append((id_, alignment.failure, alignment.detail or None))
            return False
        if self._extractor.alignments:
            words = set((self._table["text"][row] or "").lower().split())
            sounds = {label.lower() for label in set(alignment.labels.tolist()) - {SILENCE}}
            reach = alignment.starts[-1] / (entry["seconds"] or 1)
            self.extents.append((reach, len(sounds & words) / max(len(sounds), 1)))
        labels = self._extractor.label_numbers(alignment.labels_at(times + self._step / 2))
        self._frames.append((labels, *_placed(row, times)))
        return True

    def frames(self, ledger: Ledger) -> Frames:
        labels, row, times = map(np.concatenate, zip(*self._frames, strict=True))
        speakers = _number_people(self._table, self._extractor.speaker_numbers)
        states = np.memmap(self._file, np.float32, "r", shape=(len(row), self._width))
        seconds, ctc_loss, ctc_unsure = self._figures
        return Frames(
            table=self._table,
            points=Points(states, labels, speakers[row], row),
            times=times,
            step=self._step,
            seconds=seconds,
            ctc_loss=ctc_loss,
            ctc_unsure=ctc_unsure,
            regrets=Regrets(*map(np.concatenate, zip(*self._regrets, strict=True))),
            words=pl.DataFrame(self._words, _WORDS, orient="row"),
            ledger=ledger,
        )


def _number_people(table: pl.DataFrame, numbering: Numbering) -> Ints32:
    """A copy counts as its original's speaker, or it would be its original's nearest neighbour."""
    people = speaker_keys(table).fill_null(originals(table))
    # In the order of the names as written, on which seeded draws of speakers depend.
    for person in people.gather(table["speaker"].arg_sort()).unique(maintain_order=True):
        numbering.setdefault(person, len(numbering))
    return numbering(people.to_numpy())


def _placed(row: int, times: AnyArray) -> tuple[Ints32, Floats32]:
    return np.full(len(times), row, np.int32), times.astype(np.float32)


def _usable_rows(table: pl.DataFrame, name: str) -> tuple[pl.DataFrame, Ledger]:
    if not has_values(table, "text"):
        raise InputError(
            f"There are no transcripts in {name}. Use --column text=NAME, or give a --teacher."
        )
    # The encoder's pass puts the unreadable rows in the ledger.
    seconds = seconds_of_rows(table)[0].fill_null(0)
    kept, ledger = transcribed_rows(table, seconds, LONGEST_SECONDS)
    if not kept.any():
        raise InputError(
            f"No utterance of {name} has a transcript and lasts {LONGEST_SECONDS} seconds or "
            "less. Split long recordings into rows with an offset and a duration."
        )
    return table.filter(kept), ledger
