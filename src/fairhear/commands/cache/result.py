"""The result of `cache`."""

from dataclasses import dataclass
from typing import Any

from fairhear.result import Result, attributes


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
        return attributes(self, *CacheState.__annotations__)
