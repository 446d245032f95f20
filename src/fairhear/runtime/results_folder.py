"""A folder of results, in which nothing is replaced but an earlier run's untouched files."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from fairhear.errors import InputError
from fairhear.runtime.files import atomic_path
from fairhear.runtime.receipts import Receipt
from fairhear.runtime.scratch import locked, require_writable, scratch_folder

RESULT = "result.json"
_LOCK = ".fairhear.lock"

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
        require_writable(folder.path)
        return folder

    def write(self, files: Mapping[str, Content]) -> None:
        """RESULT goes in last, so a folder that has it is whole. Our stale files are removed."""
        self._check_is_folder()
        # Two runs that name one folder take turns, so that their files are never mixed.
        with scratch_folder(self.path) as scratch, locked(self.path / _LOCK):
            self._check(list(files))
            for name, content in files.items():
                path = Path(scratch, name)
                path.parent.mkdir(parents=True, exist_ok=True)
                if isinstance(content, str):
                    path.write_text(content, encoding="utf-8")
                else:
                    content(path)
            old, new = Receipt.read(self._receipt), Receipt.of(scratch, files)
            self._record(old | new)
            for name in sorted(old.names, key=lambda name: name != RESULT):
                if old.covers(self.path, name):
                    (self.path / name).unlink()
            for name in sorted(files, key=lambda name: name == RESULT):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).replace(self.path / name)
            self._record(new)

    def replace(self, name: str, text: str) -> None:
        """Rewrite one file of the results just written. The others are not even read."""
        with scratch_folder(self.path) as scratch, locked(self.path / _LOCK):
            self._check([name])
            (scratch / name).write_text(text, encoding="utf-8")
            old, new = Receipt.read(self._receipt), Receipt.of(scratch, [name])
            self._record(old | new)
            (scratch / name).replace(self.path / name)
            self._record(old.without(name) | new)

    def _check_is_folder(self) -> None:
        if (out := self.path).exists() and not out.is_dir():
            raise InputError(f"{out} is a file, and --out names a folder. Choose another name.")

    def _check(self, names: list[str]) -> None:
        self._check_is_folder()
        out, ours = self.path, Receipt.read(self._receipt)
        taken = {(out / name).resolve() for name in (*names, *ours.names)}
        for path in self.inputs:
            if path.resolve() in taken:
                raise InputError(
                    f"Writing to {out} would overwrite the input {path}. Change --out."
                )
        for name in names:
            if (out / name).exists() and not ours.covers(out, name):
                raise InputError(
                    f"{out / name} was not written by fairhear {self.command}, or was changed "
                    "since. Move it away, or change --out."
                )

    @property
    def _receipt(self) -> Path:
        return self.path / f".fairhear-{self.command}.sha256"

    def _record(self, receipt: Receipt) -> None:
        with atomic_path(self._receipt) as path:
            receipt.write(path)
