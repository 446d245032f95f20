"""`fairhear.cache`."""

from fairhear.commands.cache.options import CacheOptions
from fairhear.commands.cache.result import CacheState, take_stock
from fairhear.options import command


@command(CacheOptions)
def cache(options: CacheOptions) -> CacheState:
    return take_stock((options.older_than or 0) if options.clear else None)
