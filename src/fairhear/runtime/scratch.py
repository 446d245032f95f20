"""Hidden folders for unfinished output, and the removal of those that killed runs left."""

import errno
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
from fairhear.runtime.writable import is_writable

STALE_SECONDS = 24 * 3600
# Parquet, xlsx and model writers each have an error type of their own, and quote the system's
# words. Polars has only its own for a failure in a Parquet file's headers.
_NO_ROOM = {os.strerror(code): code for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)} | {
    "thrift: transport error": errno.EIO
}
_HEX = "[0-9a-f]"


class WriteError(OSError):
    """A folder is full or read-only. The message names it, and the remedy."""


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
def reporting_full_disk(folder: Path, remedy: str = "change --out") -> Iterator[None]:
    try:
        yield
    except (InputError, WriteError):
        raise
    except Exception as error:
        code = next((code for words, code in _NO_ROOM.items() if words in str(error)), None)
        if code is None:
            raise
        problem = f"Cannot write in {folder}: {os.strerror(code)}"
        raise WriteError(code, f"{problem}. Make room, or {remedy}.") from None


def require_writable(folder: Path, remedy: str = "change --out") -> None:
    if not is_writable(folder.absolute()):
        raise WriteError(
            f"Cannot write in {folder}: it is read-only, full or not a folder. "
            f"Mend that, or {remedy}."
        )


@contextmanager
def scratch_folder(parent: Path, remedy: str = "change --out") -> Iterator[Path]:
    """Inside `parent`, which is made if need be."""
    require_writable(parent, remedy)
    folder = parent / f"{_our_prefix()}{uuid4().hex}"
    with reporting_full_disk(parent, remedy):
        parent.mkdir(parents=True, exist_ok=True)
        remove_abandoned(parent)
        with locked(folder.with_suffix(".lock")):
            folder.mkdir(mode=0o700)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
