"""Which model a name means, and its revision, found without loading it."""

import hashlib
import json
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from fairhear.errors import InputError
from fairhear.runtime.extras import require_extra

DEFAULT_ENCODER = "facebook/wav2vec2-base-960h"

Kind = Literal["ctc", "whisper", "xvector", "ge2e", "encoder"]

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model"}


@dataclass(frozen=True)
class ModelSource:
    """`revision` is the hub's commit, or a hash of a folder's model files."""

    name: str
    revision: str
    kind: Kind
    layers: int
    has_adapters: bool = False
    """Its weights, and so its states, depend on the language."""
    can_stop_early: bool = True
    """Its encoder loads alone, with the upper layers left out."""

    def to_dict(self) -> dict[str, str]:
        return {"name": self.name, "revision": self.revision}


def find_model(name: str | Path) -> ModelSource:
    """Resolve a folder, a hub name, `name@revision`, or `ge2e`."""
    if name == "ge2e":
        return ModelSource("ge2e", _content_hash([ge2e_weights()]), "ge2e", layers=0)
    require_extra("models", f"Running {name}")
    folder = Path(name)
    if folder.is_dir():
        config = folder / "config.json"
        if not config.is_file():
            raise InputError(f"{name} has no config.json. Give a folder from save_pretrained().")
        revision = _content_hash(sorted(f for f in folder.iterdir() if f.suffix in _MODEL_FILES))
    else:
        name, _, wanted = str(name).partition("@")
        config = _download_config(name, wanted or None)
        revision = config.parent.name
    try:
        settings = json.loads(config.read_bytes())
    except ValueError as error:
        raise InputError(f"The config.json of {name} is not valid JSON: {error}") from None
    has_adapters = bool(settings.get("adapter_attn_dim"))
    return ModelSource(
        str(name),
        revision,
        _kind(settings),
        _encoder_layers(name, settings),
        has_adapters,
        can_stop_early="num_hidden_layers" in settings and not has_adapters,
    )


def find_recogniser(name: str | Path) -> ModelSource:
    source = find_model(name)
    if source.kind not in ("ctc", "whisper"):
        raise InputError(
            f"{name} is neither a CTC model nor Whisper, so it cannot transcribe. "
            f"Give one that is, such as {DEFAULT_ENCODER} or openai/whisper-base."
        )
    return source


def ge2e_weights() -> Path:
    require_extra("ge2e", "The GE2E embedder")
    # Found without importing resemblyzer, whose own dependencies are stale.
    package = find_spec("resemblyzer")
    assert package and package.origin
    return Path(package.origin).with_name("pretrained.pt")


def _download_config(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except (OSError, ValueError) as error:
        raise InputError(
            f"The model {name} is not a folder here, and huggingface.co did not supply it "
            f"({type(error).__name__}). Check the name, your connection and, for a gated model, "
            "HF_TOKEN; or download it elsewhere and give its folder."
        ) from None


def _content_hash(files: list[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()[:40]


def _kind(config: dict[str, Any]) -> Kind:
    architecture = (config.get("architectures") or [""])[0]
    if config.get("model_type") == "whisper":
        return "whisper"
    if architecture.endswith("ForCTC"):
        return "ctc"
    return "xvector" if architecture.endswith("ForXVector") else "encoder"


def _encoder_layers(name: str | Path, config: dict[str, Any]) -> int:
    encoder = config.get("encoder_config") or config.get("audio_config") or config
    layers = encoder.get("encoder_layers") or encoder.get("num_hidden_layers")
    if not isinstance(layers, int):
        raise InputError(f"{name} is not a speech encoder: its config.json gives no layer count.")
    return layers
