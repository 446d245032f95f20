"""Single files of a model, from its folder or from the hub."""

import hashlib
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from fairhear.errors import InputError
from fairhear.runtime.extras import require_extra


def find_file(model: str, revision: str | None, name: str) -> Path | None:
    if Path(model).is_dir():
        return Path(model, name) if Path(model, name).is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    try:
        return Path(hf_hub_download(model, name, revision=revision))
    except EntryNotFoundError:
        return None
    except (OSError, ValueError) as error:
        raise not_supplied(model, type(error).__name__) from None


def folder_with_weights(model: str, revision: str) -> Path:
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import snapshot_download

    wanted = ["*.json", "model*.safetensors", "pytorch_model*.bin"]
    try:
        return Path(snapshot_download(model, revision=revision, allow_patterns=wanted))
    except (OSError, ValueError) as error:
        raise not_supplied(model, type(error).__name__) from None


def read_settings(model: str, revision: str | None, name: str) -> dict[str, Any]:
    """Empty if the model has no such file."""
    path = find_file(model, revision, name)
    try:
        return dict(json.loads(path.read_bytes())) if path else {}
    except (ValueError, TypeError) as error:
        raise InputError(f"The {name} of {model} is not valid JSON: {error}") from None


def not_supplied(model: str, cause: str) -> InputError:
    return InputError(
        f"The model {model} is not a folder here, and huggingface.co did not supply it "
        f"({cause}). Check the name, your connection and, for a gated model, "
        "HF_TOKEN; or download it elsewhere and give its folder."
    )


def digests(files: list[Path]) -> dict[str, str]:
    found = {}
    for path in files:
        with path.open("rb") as file:
            found[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def content_hash(files: dict[str, str]) -> str:
    parts = (name.encode() + bytes.fromhex(digest) for name, digest in files.items())
    return hashlib.sha256(b"".join(parts)).hexdigest()[:40]


def ge2e_weights() -> Path:
    require_extra("ge2e", "The GE2E embedder")
    # Found without importing resemblyzer, whose own dependencies are stale.
    package = find_spec("resemblyzer")
    assert package and package.origin
    return Path(package.origin).with_name("pretrained.pt")


def ge2e_revision(_name: str) -> str:
    return content_hash(digests([ge2e_weights()]))
