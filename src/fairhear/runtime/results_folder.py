"""A folder of results, in which nothing is replaced but an earlier run's untouched files."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from fairhear.errors import InputError
from fairhear.runtime.files import atomic_path
from fairhear.runtime.scratch import locked, scratch_folder

RESULT = "result.json"

Content = str | Callable[[Path], object]


def as_json(result: Mapping[str, Any]) -> str:
    return json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


@dataclass(frozen=True)
class ResultsFolder:
    """Each `command` keeps its own receipt, so none replaces another's results."""

    path: Path
    command: str
    inputs: Sequence[Path]

    @classmethod
    def claim(
        cls, out: str | PathLike[str], command: str, names: Iterable[str], inputs: Sequence[Path]
    ) -> "ResultsFolder":
        """Called before the long work, so that a refusal comes at once."""
        folder = cls(Path(out).expanduser(), command, inputs)
        folder._check(list(names))
        return folder

    def write(self, files: Mapping[str, Content]) -> None:
        """RESULT goes in last, so a folder that has it is whole. Our stale files are removed."""
        self._check_is_folder()
        self.path.mkdir(parents=True, exist_ok=True)
        # Two runs that name one folder take turns, so that their files are never mixed.
        with locked(self.path / ".fairhear.lock"), scratch_folder(self.path) as scratch:
            self._check(list(files))
            for name, content in files.items():
                path = Path(scratch, name)
                path.parent.mkdir(exist_ok=True)
                if isinstance(content, str):
                    path.write_text(content, encoding="utf-8")
                else:
                    content(path)
            old, new = self._ours(), {(name, _hash(Path(scratch, name))) for name in files}
            self._record(old | new)
            for name, digest in sorted(old, key=lambda entry: entry[0] != RESULT):
                if (self.path / name).is_file() and _hash(self.path / name) == digest:
                    (self.path / name).unlink()
            for name in sorted(files, key=lambda name: name == RESULT):
                (self.path / name).parent.mkdir(exist_ok=True)
                Path(scratch, name).replace(self.path / name)
            self._record(new)

    def _check_is_folder(self) -> None:
        if (out := self.path).exists() and not out.is_dir():
            raise InputError(f"{out} is a file, and --out names a folder. Choose another name.")

    def _check(self, names: list[str]) -> None:
        self._check_is_folder()
        out, ours = self.path, self._ours()
        taken = {(out / name).resolve() for name in (*names, *(name for name, _ in ours))}
        for path in self.inputs:
            if path.resolve() in taken:
                raise InputError(
                    f"Writing to {out} would overwrite the input {path}. Change --out."
                )
        for name in names:
            if (out / name).exists() and (name, _hash(out / name)) not in ours:
                raise InputError(
                    f"{out / name} was not written by fairhear {self.command}, or was changed "
                    "since. Move it away, or change --out."
                )

    @property
    def _receipt(self) -> Path:
        return self.path / f".fairhear-{self.command}.sha256"

    def _ours(self) -> set[tuple[str, str]]:
        text = self._receipt.read_text(encoding="utf-8") if self._receipt.is_file() else ""
        entries = ((line[66:], line[:64]) for line in text.splitlines())
        inside = self.path.resolve()
        return {each for each in entries if (inside / each[0]).resolve().is_relative_to(inside)}

    def _record(self, entries: set[tuple[str, str]]) -> None:
        with atomic_path(self._receipt) as path:
            lines = (f"{digest}  {name}\n" for name, digest in sorted(entries))
            path.write_text("".join(lines), encoding="utf-8")


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
