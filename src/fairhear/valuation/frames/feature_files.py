"""A user's own frame features: a NumPy array for each utterance."""

from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from fairhear.arrays import Floats32
from fairhear.errors import InputError, first_few
from fairhear.ledger import Ledger
from fairhear.runtime.cache import Entry
from fairhear.table import column_or_null

NO_FEATURES = "no features were given"

Features = str | PathLike[str] | Mapping[str, ArrayLike]

_UNREADABLE = (ValueError, TypeError, EOFError, BadZipFile)


def lengths_differ(duration: Any, seconds: Any) -> Any:
    """Of numbers or columns. An encoder loses a few frames at the edges, which is no difference."""
    return abs(seconds - duration) > 0.3 + 0.1 * duration


class FeatureFiles:
    """A folder of `<id>.npy`, one .npz keyed by id, or a mapping. `step` is in seconds."""

    def __init__(self, features: Features, step: float) -> None:
        self._step = step
        self._arrays: Mapping[str, Any]
        self.files: list[Path] = []
        if isinstance(features, Mapping):
            self._arrays = {str(id_): array for id_, array in features.items()}
            return
        self.files = [path := Path(features).expanduser()]
        if path.is_dir():
            files = path.rglob("*.npy")
            self._arrays = {each.relative_to(path).as_posix()[:-4]: each for each in files}
            return
        try:
            self._arrays = np.load(path, allow_pickle=False)
        except (*_UNREADABLE, FileNotFoundError):
            self._arrays = {}
        if not isinstance(self._arrays, np.lib.npyio.NpzFile):
            raise InputError(f"--features {path}: give a folder of <id>.npy files, or an .npz.")

    def frames_of(self, table: pl.DataFrame) -> tuple[Iterator[Entry], Ledger]:
        """As an encoder gives them: in order, for the rows that are not in the ledger."""
        given = table["id"].is_in(list(self._arrays))
        if 2 * given.sum() < table.height:
            absent = table["id"].filter(~given)
            raise InputError(
                f"--features has nothing for {first_few(absent)}. Name each array "
                f"by its utterance's id. It has: {first_few(self._arrays)}."
            )
        rows = table.filter(given).select("id", column_or_null(table, "duration", pl.Float64))
        entries = (self._entry(*row) for row in rows.iter_rows())
        return entries, Ledger.of(table["id"].filter(~given), NO_FEATURES)

    def _entry(self, id_: str, duration: float | None) -> Entry:
        states = self._states(id_)
        seconds = len(states) * self._step
        if duration is not None and lengths_differ(duration, seconds):
            raise InputError(
                f"{id_} lasts {duration:g} s, and its {len(states):,} frames last {seconds:g} s. "
                "Check --frame-step, and that each array has a row for each frame."
            )
        times, step = self._step * np.arange(len(states)), np.array(self._step)
        return {"states": states, "times": times, "step": step, "seconds": np.array(seconds)}

    def _states(self, id_: str) -> Floats32:
        try:
            found = self._arrays[id_]
            given = np.load(found, allow_pickle=False) if isinstance(found, Path) else found
            with np.errstate(over="ignore"):
                states = np.asarray(given).astype(np.float32, casting="same_kind")
        except _UNREADABLE as error:
            raise InputError(f"The features of {id_} are no array of numbers: {error}") from None
        # A model's output often keeps its batch axis.
        states = states[0] if states.ndim == 3 and len(states) == 1 else states
        if states.ndim != 2 or not states.size:
            raise InputError(
                f"The features of {id_} have shape {states.shape}. Give (frames, dimensions)."
            )
        if not np.isfinite(states).all():
            raise InputError(f"The features of {id_} hold NaN or infinity.")
        return states
