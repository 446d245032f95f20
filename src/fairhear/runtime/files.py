"""Writing that leaves either the old result or the new one, never half of one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairhear.errors import InputError
from fairhear.runtime.scratch import scratch_folder


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """Yield an unused path with the same name. The file or folder made there replaces `path`.

    A folder replaces a folder whole, so the caller decides first whether that one may go.
    """
    target = Path(path).resolve()
    if Path(path).exists() and not (target.is_file() or target.is_dir()):
        raise InputError(f"{path} is a device or a pipe. Name a file to write.")
    with scratch_folder(target.parent) as scratch:
        fresh = Path(scratch, Path(path).name or target.name)
        yield fresh
        if target.exists() and target.is_dir() != fresh.is_dir():
            kind = "folder" if target.is_dir() else "file"
            raise InputError(f"{path} is a {kind} already. Choose another name.")
        if not target.is_dir():
            fresh.replace(target)
            return
        old = target.rename(fresh.with_name(f"{fresh.name}.old"))
        try:
            fresh.rename(target)
        except BaseException:
            old.rename(target)
            raise
