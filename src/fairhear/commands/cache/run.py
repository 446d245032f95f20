"""`fairhear.cache`."""

from fairhear.commands.cache.result import CacheState, take_stock
from fairhear.errors import InputError


def cache(*, clear: bool = False, older_than: float | None = None) -> CacheState:
    """Where the cache is and how large. `clear` removes its entries, and never any other file."""
    if older_than is not None and not clear:
        raise InputError("--older-than chooses what --clear removes. Add --clear.")
    if older_than is not None and not older_than >= 0:
        raise InputError(f"--older-than {older_than}: give a number of days, 0 or more.")
    return take_stock((older_than or 0) if clear else None)
