"""The state of an unfinished run, in one safetensors file that is replaced whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from fairhear.errors import InputError
from fairhear.runtime.files import atomic_path

# Version 2 adds the seconds spent.
FORMAT_VERSION = "2"
CHECKPOINT = "checkpoint.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    """`signature` stands for the data and the recipe, which a resumed run must share."""

    path: Path
    signature: str

    def save(self, tensors: dict[str, Tensor]) -> None:
        about = {"format_version": FORMAT_VERSION, "signature": self.signature}
        copies = {name: value.detach().cpu().clone() for name, value in tensors.items()}
        with atomic_path(self.path) as path:
            path.touch()
            usual = path.stat().st_mode
            save_file(copies, path, about)
            path.chmod(usual)

    def load(self) -> dict[str, Tensor] | None:
        if not self.path.exists():
            return None
        with _opened(self.path) as file:
            about = file.metadata() or {}
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        is_readable = about.get("format_version") in ("1", FORMAT_VERSION)
        if not is_readable or about.get("signature") != self.signature:
            raise InputError(
                "--out holds an unfinished run with other data, settings or version. Repeat that "
                f"command to resume it, choose another --out, or delete {self.path} to start again."
            )
        return {"seconds": torch.tensor(0.0)} | tensors


def is_of_version_1(path: Path) -> bool:
    if not path.exists():
        return False
    with _opened(path) as file:
        return bool((file.metadata() or {}).get("format_version") == "1")


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "pt") as file:
            yield file
    except (OSError, SafetensorError):
        raise InputError(f"The checkpoint is damaged: delete {path} to start again.") from None
