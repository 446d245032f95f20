"""A folder of results, in which nothing is replaced but an earlier run's untouched files."""

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from fairhear.errors import InputError
from fairhear.runtime.files import atomic_path

RESULT = "result.json"
_RECEIPT = ".fairhear-results"

Content = str | Callable[[Path], object]


def as_json(result: Mapping[str, Any]) -> str:
    return json.dumps(result, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def check_folder(out: Path, names: Iterable[str], inputs: Iterable[Path]) -> None:
    """Called before long work too, so that a refusal comes at once."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file, and --out names a folder. Choose another name.")
    ours = _receipt(out)
    taken = {(out / name).resolve() for name in (*names, *(name for name, _ in ours))}
    for path in inputs:
        if path.resolve() in taken:
            raise InputError(f"Writing to {out} would replace the input {path}. Change --out.")
    for name in names:
        if (out / name).exists() and (name, _hash(out / name)) not in ours:
            raise InputError(
                f"{out / name} was changed since fairhear wrote it, or was never its own. "
                "Move it away, or change --out."
            )


def write_folder(out: Path, files: Mapping[str, Content], inputs: Iterable[Path]) -> None:
    """RESULT goes in last, so a folder that has it is whole. Stale files of ours are removed."""
    check_folder(out, files, inputs)
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".fairhear-", dir=out) as scratch:
        for name, content in files.items():
            path = Path(scratch, name)
            path.parent.mkdir(exist_ok=True)
            if isinstance(content, str):
                path.write_text(content, encoding="utf-8")
            else:
                content(path)
        old, new = _receipt(out), {(name, _hash(Path(scratch, name))) for name in files}
        _write_receipt(out, old | new)
        for name, digest in sorted(old, key=lambda entry: entry[0] != RESULT):
            if (out / name).is_file() and _hash(out / name) == digest:
                (out / name).unlink()
        for name in sorted(files, key=lambda name: name == RESULT):
            (out / name).parent.mkdir(exist_ok=True)
            Path(scratch, name).replace(out / name)
        _write_receipt(out, new)


def _receipt(out: Path) -> set[tuple[str, str]]:
    path = out / _RECEIPT
    lines = path.read_text(encoding="utf-8").splitlines() if path.is_file() else []
    entries = {(name, digest) for digest, _, name in (line.partition("  ") for line in lines)}
    return {each for each in entries if (out / each[0]).resolve().is_relative_to(out.resolve())}


def _write_receipt(out: Path, entries: set[tuple[str, str]]) -> None:
    with atomic_path(out / _RECEIPT) as path:
        lines = (f"{digest}  {name}\n" for name, digest in sorted(entries))
        path.write_text("".join(lines), encoding="utf-8")


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
