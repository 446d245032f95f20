"""Finished work on disk, found again by what it was computed from."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from fairhear.runtime.files import atomic_path

Entry = dict[str, NDArray[Any]]


def cache_key(*inputs: object) -> str:
    """A name for everything that a result depends on."""
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def is_cached(key: str) -> bool:
    """Without reading the entry, which `recall` may yet find damaged."""
    return _path(key).is_file()


def recall(key: str) -> Entry | None:
    """The stored arrays. A damaged entry fails its checksum and counts as absent."""
    try:
        with _path(key).open("rb") as file, np.load(file, allow_pickle=False) as stored:
            return dict(stored)
    except (OSError, ValueError, EOFError, BadZipFile):
        return None


def remember(key: str, entry: Entry) -> None:
    path = _path(key)
    # Entries hold voices and sentences, so other accounts stay out.
    path.parents[1].mkdir(mode=0o700, parents=True, exist_ok=True)
    path.parent.mkdir(exist_ok=True)
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **entry)


def _path(key: str) -> Path:
    root = Path(os.environ.get("FAIRHEAR_CACHE") or user_cache_path("fairhear"))
    return root / key[:2] / f"{key[2:]}.npz"
