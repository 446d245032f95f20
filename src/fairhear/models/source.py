"""Which model a name means, and its revision, found without loading it."""

import json
import shutil
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from fairhear.errors import InputError
from fairhear.models.model_files import (
    content_hash,
    digests,
    find_file,
    not_supplied,
    read_settings,
)
from fairhear.models.registry import FAMILIES, Family, family_of_config, family_of_name, imported
from fairhear.runtime.extras import require_extra
from fairhear.runtime.results_folder import RESULT

DEFAULT_ENCODER = "facebook/wav2vec2-base-960h"

# Of the folders that `fairhear train` writes.
FORMAT_VERSION = 1
WEIGHTS, COHORT_WEIGHTS, ORIGIN = "model.safetensors", "cohort.safetensors", "origin.json"

ADAPTER_CONFIG = "adapter_config.json"

_MODEL_FILES = {".json", ".safetensors", ".bin", ".txt", ".model", ".jinja"}
_WHOLE_WEIGHTS = [
    file + index for file in (WEIGHTS, "pytorch_model.bin") for index in (".index.json", "")
]
_NOT_AN_ENCODER = "not-an-encoder"


@dataclass(frozen=True)
class ModelSource:
    """`revision` is the hub's commit, or a hash of a folder's model files."""

    name: str
    revision: str
    family_name: str
    layers: int = 0
    has_adapters: bool = False
    """Its weights, and so its states, depend on the language."""
    can_stop_early: bool = True
    """Its encoder loads alone, with the upper layers left out."""
    cohort: str | None = None
    """The cohort that its cohort input was trained with, if it has one."""
    frozen_layers: int = 0
    frozen_from: "ModelSource | None" = None
    """The model whose first `frozen_layers` are exactly this one's."""

    language: str = "en"
    """What it is told unless the user names a language."""
    is_adapted: bool = False
    """It has a PEFT adapter."""
    base: "ModelSource | None" = None
    """The model that is adapted, unless its weights lie beside the adapter."""

    @property
    def family(self) -> Family:
        return FAMILIES[self.family_name]

    def to_dict(self) -> dict[str, str]:
        base = {"base": f"{self.base.name}@{self.base.revision}"} if self.base else {}
        return {"name": self.name, "revision": self.revision} | base

    def holder_of(self, file: str) -> "ModelSource":
        """An adapter takes the files that it lacks from its base."""
        return self.base if self.base and not find_file(self.name, self.revision, file) else self

    def settings_in(self, file: str) -> dict[str, Any]:
        holder = self.holder_of(file)
        return read_settings(holder.name, holder.revision, file)


@dataclass(frozen=True)
class Model:
    """A model, and how it is to run."""

    source: ModelSource
    language: str = "en"
    device: str = "auto"
    deepest_layer: int | None = None
    """No state above it is read, so an encoder may leave those layers out."""
    precision: str = "float32"
    """Or bfloat16 or float16. `settled_precision` chooses one for the device."""


def find_model(name: str | Path) -> ModelSource:
    """Resolve a folder, a hub name, `name@revision`, or a name of a family's own, such as ge2e."""
    if isinstance(name, str) and (family := family_of_name(name)):
        return ModelSource(name, imported(FAMILIES[family].revision_of)(name), family)
    require_extra("models", f"Running {name}")
    name, revision, files = _locate(str(name))
    source = ModelSource(name, revision, "encoder")
    adapter = read_settings(name, revision, ADAPTER_CONFIG)
    if adapter:
        # Granite Speech is published with an adapter beside its weights.
        has_weights = any(find_file(name, revision, file) for file in _WHOLE_WEIGHTS)
        base = None if has_weights else _base(name, adapter)
        source = replace(source, is_adapted=True, base=base)
    settings = source.settings_in("config.json")
    if trained_as := (adapter.get("auto_mapping") or {}).get("base_model_class"):
        settings["architectures"] = [trained_as]
    has_adapters = bool(settings.get("adapter_attn_dim"))
    source = replace(
        source,
        family_name=family_of_config(settings),
        has_adapters=has_adapters,
        can_stop_early="num_hidden_layers" in settings and not has_adapters and not adapter,
    )
    if source.family.encoder:
        source = replace(source, layers=_encoder_layers(name, settings))
    if own_language := source.family.own_language:
        source = replace(source, language=imported(own_language)(source.settings_in))
    return _with_training(source, settings["fairhear"], files) if "fairhear" in settings else source


def find_recogniser(name: str | Path) -> ModelSource:
    remedy = (
        f"Give a recogniser such as {DEFAULT_ENCODER} or openai/whisper-base, or run it in a "
        "function of your own, as --model module:function."
    )
    try:
        source = find_model(name)
    except InputError as error:
        if error.code != _NOT_AN_ENCODER:
            raise
    else:
        if source.family.recogniser:
            return source
    raise InputError(f"{name} is not one of transformers' speech-to-text models. {remedy}")


def find_encoder(name: str | Path) -> ModelSource:
    source = find_model(name)
    if not source.family.encoder:
        raise InputError(
            f"{name} has no states that describe speech. Give an encoder, such as "
            f"{DEFAULT_ENCODER}.",
            code="no-states",
        )
    return source


def _locate(name: str) -> tuple[str, str, dict[str, str]]:
    """The model's name and revision, and for a folder the digests of its files."""
    is_folder = Path(name).is_dir()
    name, _, wanted = (name, "", "") if is_folder else name.partition("@")
    find = partial(find_file, name, wanted or None)
    config = find("config.json") or find(ADAPTER_CONFIG)
    if config is None and is_folder:
        raise InputError(f"{name} has no config.json. Give a folder from save_pretrained().")
    if config is None:
        raise not_supplied(name, "no config.json")
    if not is_folder:
        return name, config.parent.name, {}
    files = digests(model_files(Path(name)))
    return name, content_hash(files), files


def model_files(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir())
    return [path for path in paths if path.suffix in _MODEL_FILES and path.name != RESULT]


def copy_model_files(source: ModelSource, folder: Path, without: Collection[str] = ()) -> None:
    """Of a model that is in a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    for file in model_files(Path(source.name)):
        if file.name not in without:
            shutil.copyfile(file, folder / file.name)


def _base(name: str, adapter: dict[str, Any]) -> ModelSource:
    base = adapter.get("base_model_name_or_path")
    remedy = f"Set base_model_name_or_path in its {ADAPTER_CONFIG}."
    if not base or Path(base).resolve() == Path(name).resolve():
        raise InputError(f"{name} is an adapter that names no model to adapt. {remedy}")
    if adapter.get("revision") and not Path(base).is_dir():
        base += f"@{adapter['revision']}"
    try:
        return find_model(base)
    except InputError as error:
        raise InputError(f"{name} is an adapter of {base}. {error} Or: {remedy}") from None


def _with_training(source: ModelSource, training: Any, files: dict[str, str]) -> ModelSource:
    """Adds what `fairhear train` recorded. `files` has the digests of the folder's files."""
    try:
        if training["format_version"] > FORMAT_VERSION:
            raise InputError(f"{source.name} is from a newer fairhear. Upgrade to use it.")
        source = replace(
            source, cohort=training["cohort"], frozen_layers=int(training.get("frozen_layers", 0))
        )
        origin = json.loads(Path(source.name, ORIGIN).read_bytes()) if ORIGIN in files else None
        # Anyone may have trained or configured the folder's model further since.
        if origin and all(files.get(name) == digest for name, digest in origin["files"].items()):
            base = ModelSource(origin["name"], origin["revision"], source.family_name)
            return replace(source, frozen_from=base)
    except (KeyError, TypeError, AttributeError, json.JSONDecodeError) as error:
        raise InputError(
            f"The record of training in {source.name} is damaged ({error!r}). "
            "Give a whole folder from fairhear train."
        ) from None
    return source


def _encoder_layers(name: str | Path, config: dict[str, Any]) -> int:
    encoder = config.get("encoder_config") or config.get("audio_config") or config
    layers = encoder.get("encoder_layers") or encoder.get("num_hidden_layers")
    if not isinstance(layers, int):
        raise InputError(
            f"{name} is not a speech encoder: its config.json gives no layer count.",
            code=_NOT_AN_ENCODER,
        )
    return layers
