"""The options of `cache`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.errors import InputError
from fairhear.options import Options, number


@dataclass(frozen=True, kw_only=True)
class CacheOptions(Options):
    """Show or clear the cache of finished work."""

    clear: bool = False
    """Remove the entries, and never any other file."""
    older_than: Annotated[float | None, number("DAYS", 0, of="days, 0 or more")] = None
    """Remove only those computed this long ago."""

    def check_together(self) -> None:
        if self.older_than is not None and not self.clear:
            raise InputError("--older-than chooses what --clear removes. Add --clear.")
