"""Alignments that another aligner made: CTM files and Praat TextGrids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import polars as pl

from fairhear.corpus.formats.text_file import read_text, suffix_of
from fairhear.corpus.formats.transcripts import ctm
from fairhear.errors import InputError, first_few
from fairhear.models.aligners.alignment import NO_ALIGNMENT, SILENCE, Alignment
from fairhear.models.aligners.textgrid import Interval, interval_tiers

Row = dict[str, Any]

_RECORDING = ("kaldi_recording_id", "recording_id")
_PLACE = ("id", "speaker", "audio", "offset", "duration", "recording_side", *_RECORDING)
_SILENCES = frozenset({"", "sil", "sp", "spn", "nsn", "pau", "h#", "<eps>", "<sil>", "!sil"})
_WORD_POSITION = re.compile(r"(?<=.)_[BIES]$")
# Gaps shorter than this come from rounding, not from a pause.
_ROUNDING = 0.005


class AlignmentFiles:
    """A file or a CTM's first column names an utterance, or else the recording that it lies in."""

    def __init__(self, paths: Sequence[Path], encoding: str | None) -> None:
        self.files = [file for path in paths for file in _files_under(path)]
        self._encoding = encoding
        self._grids: dict[str, list[Path]] = defaultdict(list)
        self._tracks: dict[str, dict[str, pl.DataFrame]] = defaultdict(dict)
        for file in self.files:
            if suffix_of(file) == ".textgrid":
                self._grids[file.stem].append(file)
            else:
                self._add_ctm(file)

    def align(self, table: pl.DataFrame) -> Iterator[Alignment]:
        tiers_of = lru_cache(16)(self._read_grid)
        shared = _shared_stems(table)
        for row in table.select(n for n in _PLACE if n in table.columns).iter_rows(named=True):
            for name, shift in _names(row):
                is_shared = name in shared and name not in map(row.get, ("id", *_RECORDING))
                if name in self._tracks and not is_shared:
                    yield _cut(self._track(name, row), [], shift, row)
                    break
                if path := _closest(self._grids.get(name, []), row, is_shared):
                    phones, words = (_tier(tiers_of(path), k, row, path) for k in ("phone", "word"))
                    yield _cut(phones, words, shift, row)
                    break
            else:
                yield Alignment.failed(NO_ALIGNMENT)

    def _add_ctm(self, file: Path) -> None:
        lines = ctm.read(read_text(file, self._encoding)).table.sort("start", maintain_order=True)
        lines = lines.with_columns(end=2 * pl.col("middle") - pl.col("start"))
        for (name, side), track in lines.partition_by("file", "side", as_dict=True).items():
            if side.lower() in self._tracks[name]:
                raise InputError(f"{name} is aligned in {file} and in another file. Give one.")
            self._tracks[name][side.lower()] = track.select("start", "end", "word")

    def _track(self, name: str, row: Row) -> list[Interval]:
        sides = self._tracks[name]
        side = next(iter(sides)) if len(sides) == 1 else str(row.get("recording_side")).lower()
        if side not in sides:
            raise InputError(
                f"The CTM has several channels for {name}, and the corpus does not say which is "
                f"{row['id']}'s. Give a CTM by utterance id."
            )
        return sides[side].rows()

    def _read_grid(self, path: Path) -> dict[str, list[Interval]]:
        text = read_text(path, self._encoding).data.decode()
        try:
            return {name.lower(): tier for name, tier in interval_tiers(text).items()}
        except ValueError as error:
            raise InputError(
                f"{path} is not a TextGrid in Praat's text format: {error}. "
                "Save it from Praat as a text file."
            ) from None


def _files_under(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"--alignments: there is no {path}.")
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if suffix_of(file) in (".textgrid", ".ctm"))
    if not files:
        raise InputError(f"There is no .TextGrid or .ctm file in {path}.")
    return files


def _names(row: Row) -> Iterator[tuple[str, float]]:
    """What the row may be called, and where it starts on that name's clock."""
    offset = row.get("offset") or 0.0
    recordings = [*map(row.get, _RECORDING), PurePath(row.get("audio") or "").stem]
    if row["id"] not in recordings:
        yield row["id"], 0.0
    yield from ((name, offset) for name in recordings if name)


def _shared_stems(table: pl.DataFrame) -> set[str]:
    """The file names that several recordings have, each in a folder of its own."""
    paths = table["audio"].drop_nulls().unique() if "audio" in table.columns else ()
    return {stem for stem, count in Counter(PurePath(p).stem for p in paths).items() if count > 1}


def _closest(paths: list[Path], row: Row, is_shared: bool) -> Path | None:
    """Aligners mirror the corpus's folders, and several may hold a file of one name."""
    folders = row["speaker"], PurePath(row.get("audio") or "").parent.name
    near = [path for path in paths if path.parent.name in folders] or ([] if is_shared else paths)
    if len(near) > 1:
        raise InputError(
            f"Any of {first_few(paths)} may be the alignment of {row['id']}. "
            "Name the files by utterance id."
        )
    return near[0] if near else None


def _tier(tiers: dict[str, list[Interval]], kind: str, row: Row, path: Path) -> list[Interval]:
    names = [name for name in tiers if re.search(rf"(^|[ _-]){kind}(s|mes?)?$", name)]
    if len(names) > 1:
        speaker = re.escape(row["speaker"].lower())
        names = [name for name in names if re.fullmatch(rf"{speaker}[ _-]+{kind}\w*", name)]
    if len(names) == 1:
        return tiers[names[0]]
    if kind == "word":
        return []
    raise InputError(
        f"{path} needs one interval tier named phones, or {row['speaker']} - phones. "
        f"It has: {first_few(tiers)}."
    )


def _cut(phones: list[Interval], words: list[Interval], shift: float, row: Row) -> Alignment:
    """The row's stretch, on its own clock, with silence in the gaps."""
    stop = np.inf if row.get("offset") is None else row.get("duration") or np.inf
    phones, words = (
        [(a - shift, b - shift, name) for a, b, name in tier if b > shift and a - shift < stop]
        for tier in (phones, words)
    )
    if not phones:
        return Alignment.failed(NO_ALIGNMENT)
    starts, labels, reached = [], [], 0.0
    for start, end, name in phones:
        if start > reached + _ROUNDING:
            starts.append(reached)
            labels.append(SILENCE)
        label = _WORD_POSITION.sub("", name.strip())
        starts.append(start)
        labels.append(SILENCE if label.lower() in _SILENCES else label)
        reached = end
    spoken = [word for word in words if word[2].lower() not in _SILENCES]
    return Alignment(
        np.array([*starts, reached]),
        np.array([*labels, SILENCE]),
        np.array([name for *_, name in spoken], np.str_),
        np.array([span for *span, _ in spoken]).reshape(-1, 2),
    )
