"""`fairhear.cache`."""

import time

from fairhear.commands.cache.options import CacheOptions
from fairhear.commands.cache.result import CacheState
from fairhear.options import command
from fairhear.runtime.cache import UNFINISHED, cache_folder, stored_files
from fairhear.runtime.scratch import STALE_SECONDS, remove_abandoned

_DAY = 24 * 3600


@command(CacheOptions)
def cache(options: CacheOptions) -> CacheState:
    """Safe beside a running command, which computes again what it misses."""
    if options.clear:
        remove_abandoned(cache_folder() / UNFINISHED)
    now = time.time()
    sizes, ages, removed, freed = [], [], 0, 0
    for path, status in stored_files():
        age, is_entry = max(0.0, now - status.st_mtime), path.suffix == ".npz"
        # A recent unfinished file may be in the hands of a running command.
        old_enough = (options.older_than or 0) * _DAY if is_entry else STALE_SECONDS
        if options.clear and age >= old_enough:
            path.unlink(missing_ok=True)
            removed += int(is_entry)
            freed += status.st_size
        elif is_entry:
            sizes.append(status.st_size)
            ages.append(age / _DAY)
    return CacheState(
        folder=str(cache_folder()),
        entries=len(sizes),
        bytes=sum(sizes),
        oldest_days=max(ages, default=None),
        removed_entries=removed if options.clear else None,
        removed_bytes=freed if options.clear else None,
    )
