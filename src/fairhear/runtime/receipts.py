"""The list, kept in a folder, of the files that fairhear wrote there and may therefore replace."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

# As sha256sum writes it. Corpus folders from version 0.1 have the names alone.
_LINE = re.compile(r"^(?:([0-9a-f]{64})  )?(.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Receipt:
    entries: frozenset[tuple[str, str]]
    """Each file's name within the folder, and its SHA-256."""

    @classmethod
    def of(cls, folder: Path, names: Iterable[str]) -> "Receipt":
        return cls(frozenset((name, _digest(folder / name)) for name in names))

    @classmethod
    def read(cls, path: Path) -> "Receipt":
        """Empty if there is none. It cannot vouch for a file outside its folder."""
        lines = _LINE.findall(path.read_text(encoding="utf-8") if path.is_file() else "")
        folder = path.parent.resolve()
        inside = (line for line in lines if (folder / line[1]).resolve().is_relative_to(folder))
        return cls(frozenset((name, digest) for digest, name in inside))

    def write(self, path: Path) -> None:
        lines = (f"{digest}  {name}\n" for name, digest in sorted(self.entries))
        path.write_text("".join(lines), encoding="utf-8")

    @cached_property
    def names(self) -> set[str]:
        return {name for name, _ in self.entries}

    def covers(self, folder: Path, name: str) -> bool:
        """Whether that file is one of ours, and nobody has changed it since."""
        if name not in self.names or not (folder / name).is_file():
            return False
        return (name, "") in self.entries or (name, _digest(folder / name)) in self.entries

    def without(self, name: str) -> "Receipt":
        return Receipt(frozenset(entry for entry in self.entries if entry[0] != name))

    def __or__(self, other: "Receipt") -> "Receipt":
        return Receipt(self.entries | other.entries)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
