"""What is in the cache, and clearing it."""

import time
from dataclasses import dataclass
from typing import Any

from fairhear.result import Result
from fairhear.runtime.cache import UNFINISHED, cache_folder, stored_files
from fairhear.runtime.scratch import STALE_SECONDS, remove_abandoned

_DAY = 24 * 3600


@dataclass(frozen=True)
class CacheState(Result):
    """What the cache holds now, and what was removed if it was cleared."""

    command = "cache"

    folder: str
    entries: int
    bytes: int
    oldest_days: float | None
    removed_entries: int | None
    removed_bytes: int | None

    def figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in CacheState.__annotations__}


def take_stock(clear_beyond_days: float | None) -> CacheState:
    """Safe beside a running command, which computes again what it misses."""
    if clear_beyond_days is not None:
        remove_abandoned(cache_folder() / UNFINISHED)
    now = time.time()
    entries = size = removed = freed = 0
    oldest = None
    for path, status in stored_files():
        age, is_entry = max(0.0, now - status.st_mtime), path.suffix == ".npz"
        # A recent unfinished file may be in the hands of a running command.
        if clear_beyond_days is not None and age >= (
            clear_beyond_days * _DAY if is_entry else STALE_SECONDS
        ):
            path.unlink(missing_ok=True)
            removed, freed = removed + is_entry, freed + status.st_size
        elif is_entry:
            entries, size, oldest = entries + 1, size + status.st_size, max(oldest or 0, age / _DAY)
    cleared = (None, None) if clear_beyond_days is None else (removed, freed)
    return CacheState(str(cache_folder()), entries, size, oldest, *cleared)
