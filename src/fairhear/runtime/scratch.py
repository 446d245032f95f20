"""Hidden folders for unfinished output, and the removal of those that killed runs left."""

import os
import platform
import shutil
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from filelock import FileLock

from fairhear.errors import InputError

STALE_SECONDS = 24 * 3600
_PROBE_BYTES = 2**20
_HEX = "[0-9a-f]"


@contextmanager
def locked(path: Path, *, wait: bool = True) -> Iterator[None]:
    """The system frees the lock when its holder dies. The file is gone afterwards."""
    with FileLock(path, timeout=-1 if wait else 0):
        try:
            yield
        finally:
            with suppress(OSError):
                path.unlink()


def _our_prefix() -> str:
    return f".fairhear-{zlib.crc32(platform.node().encode()):08x}-"


def remove_abandoned(parent: Path) -> None:
    ours = _our_prefix()
    for lock in parent.glob(f".fairhear-{_HEX * 8}-{_HEX * 32}.lock"):
        with suppress(OSError):
            # Some network file systems show a lock only to the machine that took it.
            if lock.name.startswith(ours) or time.time() - lock.stat().st_mtime > STALE_SECONDS:
                with locked(lock, wait=False):
                    shutil.rmtree(lock.with_suffix(""), ignore_errors=True)


@contextmanager
def scratch_folder(parent: Path, remedy: str = "change --out") -> Iterator[Path]:
    remove_abandoned(parent)
    folder = parent / f"{_our_prefix()}{uuid4().hex}"
    with locked(folder.with_suffix(".lock")):
        folder.mkdir(mode=0o700)
        try:
            yield folder
        except InputError:
            raise
        except Exception:
            _raise_if_full(folder, remedy)
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _raise_if_full(folder: Path, remedy: str) -> None:
    """Parquet, xlsx and model writers each report a full disk as an obscure error of their own."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.stat().st_nlink == 1)
    own = (path for path in files if not path.is_symlink())
    try:
        with max(own, key=os.path.getsize, default=folder / "probe").open("ab") as file:
            file.write(bytes(_PROBE_BYTES))
    except OSError as error:
        problem = f"Cannot write in {folder.parent}: {error.strerror}"
        raise OSError(error.errno, f"{problem}. Make room, or {remedy}.") from None
