"""Finished work on disk, found again by what it was computed from."""

import hashlib
import io
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from uuid import uuid4
from zipfile import ZipFile

import numpy as np
from platformdirs import user_cache_path

from fairhear.arrays import AnyArray
from fairhear.runtime.scratch import STALE_SECONDS, WriteError, require_writable, scratch_folder
from fairhear.runtime.writable import is_writable, temporary_caches

Entry = dict[str, AnyArray]

UNFINISHED = "unfinished"
_COUNT = "_arrays"
_SHELF = re.compile(rf"[0-9a-f]{{2}}|{UNFINISHED}")
_FILE = re.compile(r"[0-9a-f]{62}\.npz|[0-9a-f]{32}\.partial-npz")


def cache_key(*inputs: object) -> str:
    """A name for everything that a result depends on."""
    return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()


def cache_folder() -> Path:
    chosen = os.environ.get("FAIRHEAR_CACHE")
    return Path(chosen).expanduser() if chosen else _default_folder(user_cache_path("fairhear"))


@cache
def _default_folder(in_home: Path) -> Path:
    if not is_writable(in_home):
        with suppress(OSError):
            return temporary_caches() / "cache"
    return in_home


def is_cached(key: str) -> bool:
    """Without reading the entry, which `read_cache` may yet find damaged."""
    return _path(key).is_file()


def read_cache(key: str) -> Entry | None:
    """The stored arrays. A damaged entry fails its checksum and counts as absent."""
    try:
        # Not np.load: it skips the checksum when a damaged header makes an array seem shorter.
        with ZipFile(_path(key)) as archive:
            entry = {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    io.BytesIO(archive.read(name)), allow_pickle=False
                )
                for name in archive.namelist()
            }
    except Exception:  # Each field of an archive raises its own type when it is damaged.
        return None
    # A damaged index can hide the later arrays, so the first one counts them.
    return entry if entry and entry.pop(_COUNT, len(entry)) == len(entry) else None


def write_cache(key: str, entry: Entry) -> None:
    path = _path(key)
    root = path.parents[1]
    partial = root / UNFINISHED / f"{uuid4().hex}.partial-npz"
    try:
        # Entries hold voices and sentences, so other accounts stay out.
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in (path.parent, partial.parent):
            folder.mkdir(exist_ok=True)
        _remove_leftovers(partial.parent)
        with partial.open("wb") as file:
            np.savez(file, allow_pickle=False, **{_COUNT: np.array(len(entry)), **entry})
        partial.replace(path)
    except OSError as error:
        raise WriteError(
            error.errno,
            f"The cache in {root} cannot be written: {error.strerror}. Make room, or set "
            "FAIRHEAR_CACHE to another folder. `fairhear cache` shows its size.",
        ) from None
    finally:
        with suppress(OSError):
            partial.unlink()


def cached_entry(key: str, work_out: Callable[[], Entry]) -> Entry:
    if (entry := read_cache(key)) is None:
        write_cache(key, entry := work_out())
    return entry


@contextmanager
def working_folder() -> Iterator[Path]:
    """For what is too large for memory. The system's temporary folder often is memory."""
    root, remedy = cache_folder(), "set FAIRHEAR_CACHE to another folder"
    require_writable(root, remedy)
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with scratch_folder(root / UNFINISHED, remedy) as folder:
        yield folder


def stored_files() -> Iterator[tuple[Path, os.stat_result]]:
    """The entries, and what killed runs left. Never another file, and never through a link."""
    for shelf in _listing(cache_folder()):
        if _SHELF.fullmatch(shelf.name) and shelf.is_dir(follow_symlinks=False):
            yield from _files_on(Path(shelf))


def _files_on(shelf: Path) -> Iterator[tuple[Path, os.stat_result]]:
    for file in _listing(shelf):
        if _FILE.fullmatch(file.name) and file.is_file(follow_symlinks=False):
            with suppress(FileNotFoundError):
                yield Path(file), file.stat()


def _listing(folder: Path) -> list[os.DirEntry[str]]:
    return list(os.scandir(folder)) if folder.exists() else []


@cache
def _remove_leftovers(folder: Path) -> None:
    """Once in each process. A recent file may belong to a run that shares the cache."""
    for path, status in _files_on(folder):
        if time.time() - status.st_mtime > STALE_SECONDS:
            with suppress(OSError):
                path.unlink()


def _path(key: str) -> Path:
    return cache_folder() / key[:2] / f"{key[2:]}.npz"
