"""The terminal summary of `fairhear cache`."""

from rich.filesize import decimal

from fairhear.commands.cache.result import CacheState
from fairhear.errors import counted
from fairhear.report.terminal import print_lines


def summarise(result: CacheState) -> None:
    lines = []
    if result.removed_entries is not None:
        lines.append(f"Removed {_amount(result.removed_entries, result.removed_bytes or 0)}.")
    if result.oldest_days is None:
        lines.append(f"The cache in {result.folder} is empty.")
    else:
        lines.append(
            f"The cache in {result.folder} holds {_amount(result.entries, result.bytes)}. "
            f"The oldest is {counted(int(result.oldest_days), 'day')} old."
        )
    print_lines(lines)


def _amount(entries: int, size: int) -> str:
    return f"{entries:,} {'entry' if entries == 1 else 'entries'} ({decimal(size)})"
