"""A training set: features on disk, read a batch at a time, and the order of the batches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np

from fairhear.arrays import Floats, Indices, Ints64
from fairhear.models.mel import Features
from fairhear.runtime.scratch import reporting_full_disk

# Lengths are blurred by this share before sorting, so that batches differ between epochs.
_LENGTH_BLUR = 0.1


def store_features(features: Iterable[Features], path: Path) -> list[tuple[int, int]]:
    """Write them one after another, and return their shapes."""
    shapes = []
    with reporting_full_disk(path.parent), path.open("wb") as file:
        for frames in features:
            file.write(np.ascontiguousarray(frames, np.float32).data)
            shapes.append((len(frames), frames.shape[1]))
    return shapes


def open_features(path: Path, shapes: list[tuple[int, int]]) -> list[Features]:
    """Views of the file, so that a corpus need not fit in memory."""
    if not shapes:
        return []
    frames = np.asarray(np.memmap(path, np.float32, "r")).reshape(-1, shapes[0][1])
    return np.split(frames, np.cumsum([length for length, _ in shapes])[:-1])


@dataclass(frozen=True, eq=False)
class TrainingSet:
    features: list[Features]
    targets: list[list[int]]
    seconds: Floats
    cohorts: Ints64
    """BOTTOM, TOP or UNKNOWN."""

    def epoch(self, batch_seconds: float, seed: int, number: int) -> list[Indices]:
        """Every row once, in batches of similar lengths that hold about `batch_seconds`."""
        random = np.random.default_rng([seed, number])
        blur = random.uniform(1 - _LENGTH_BLUR, 1 + _LENGTH_BLUR, len(self.seconds))
        order = np.argsort(self.seconds * blur, kind="stable")
        middles = np.cumsum(self.seconds[order]) - self.seconds[order] / 2
        total = self.seconds.sum()
        batch = middles * max(1, round(total / batch_seconds)) // total
        batches = np.split(order, np.flatnonzero(np.diff(batch)) + 1)
        return [batches[place] for place in random.permutation(len(batches))]

    def batches(self, batch_seconds: float, seed: int) -> Iterator[Indices]:
        """Without end, and the same in every process and after every restart."""
        for number in count():
            yield from self.epoch(batch_seconds, seed, number)
