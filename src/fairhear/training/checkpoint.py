"""The state of an unfinished run, in one safetensors file that is replaced whole."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from fairhear.errors import InputError
from fairhear.runtime.files import atomic_path

FORMAT_VERSION = "1"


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
        afresh = f"delete {self.path} to start again"
        try:
            with safe_open(self.path, "pt") as file:
                about = file.metadata()
                tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
        except (OSError, SafetensorError):
            raise InputError(f"The checkpoint is damaged: {afresh}.") from None
        if about != {"format_version": FORMAT_VERSION, "signature": self.signature}:
            raise InputError(
                "--out holds an unfinished run with other data, settings or version. "
                f"Repeat that command to resume it, choose another --out, or {afresh}."
            )
        return tensors
