"""Loading Hugging Face models and running them fast."""

import copy
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from safetensors import SafetensorError
from safetensors.torch import load_file

from fairhear.audio.signal import Samples
from fairhear.errors import InputError, first_few
from fairhear.models.adapters import merge_adapter, weights_under
from fairhear.models.cohort_input import CohortInput
from fairhear.models.dense import onednn_product, suits_onednn
from fairhear.models.devices import full_float32, pick_device
from fairhear.models.source import ADAPTER_CONFIG, COHORT_WEIGHTS, Model, ModelSource
from fairhear.runtime.workers import available_cores, thread_count

# Convolutions fail on input shorter than their span.
SHORTEST_SECONDS = 0.2
# Used in training only, and absent from many published checkpoints.
_OPTIONAL_WEIGHT = "masked_spec_embed"
# An adapter's folder has these parts of its own if it has their files.
_FILE_OF_PART = {
    "AutoConfig": "config.json",
    "AutoFeatureExtractor": "preprocessor_config.json",
    "AutoTokenizer": "tokenizer_config.json",
}


@contextmanager
def running_models() -> Iterator[None]:
    """Share the cores among the worker threads, and keep the library's chatter off the screen."""
    logging: Any = transformers.logging
    threads, verbosity = torch.get_num_threads(), logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    # oneDNN keeps a kernel for each of the last 1,024 shapes, and torch as many for each thread.
    # Every clip has its own, and they would hold gigabytes. Too few, and decoding remakes them.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
    torch.set_num_threads(max(1, available_cores() // thread_count()))
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        with full_float32():
            yield
    finally:
        torch.set_num_threads(threads)
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def load_part(loader: Any, source: ModelSource, **options: Any) -> Any:
    """`loader.from_pretrained` at the source's revision, running none of the model's own code."""
    # Otherwise transformers asks a hosted service to convert old checkpoints.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    if file := _FILE_OF_PART.get(loader.__name__):
        source = source.holder_of(file)
    if not Path(source.name).is_dir():
        options["revision"] = source.revision
    try:
        return loader.from_pretrained(source.name, trust_remote_code=False, **options)
    except Exception as error:  # Each file format's library has its own type for a damaged file.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the model {source.name}: {cause}") from None


def load_network(loader: Any, model: Model, **options: Any) -> Any:
    """As transformers builds it, with any adapter merged, on the device and in the precision."""
    dtype = getattr(torch, model.precision)
    # An adapter's small changes would be lost to rounding if merged in half precision.
    loaded_as = torch.float32 if model.source.is_adapted else dtype
    network = _load_weights(loader, model.source, options | {"dtype": loaded_as})
    if loaded_as != dtype:
        for parameter in network.parameters():
            parameter.data = parameter.data.to(dtype)
    return network.to(pick_device(model.device)).eval()


def speed_up(network: torch.nn.Module) -> None:
    """Ready a network for threads that share it. It can no longer be trained or saved."""
    for module in network.modules():
        if type(module) is torch.nn.Linear and suits_onednn(module.weight):
            module.__class__ = _OneDnnLinear
        # A Conformer's rotary positions are kept for the last length, which threads would share.
        if hasattr(module, "cached_sequence_length"):
            module.forward = partial(_forward_on_copy, module)


def load_cohort_input(model: Model, width: int) -> CohortInput | None:
    source, module = model.source, CohortInput(width)
    if source.cohort is None:
        return None
    try:
        module.load_state_dict(load_file(Path(source.name, COHORT_WEIGHTS)))
    except (OSError, RuntimeError, SafetensorError):
        raise InputError(
            f"{source.name} has no usable {COHORT_WEIGHTS}. "
            "Give the whole folder from fairhear train."
        ) from None
    return module.to(pick_device(model.device)).eval()


def padded_samples(clips: Sequence[Samples], length: int, device: torch.device) -> torch.Tensor:
    """Clips by samples, with zeros after each clip's end."""
    padded = np.zeros((len(clips), length), np.float32)
    for row, samples in zip(padded, clips, strict=True):
        row[: len(samples)] = samples[:length]
    return torch.from_numpy(padded).to(device)


def _load_weights(loader: Any, source: ModelSource, options: dict[str, Any]) -> Any:
    replaced: list[str] = []
    if source.is_adapted:
        # An adapter may hold modules whole, such as a new output layer.
        replaced = source.settings_in(ADAPTER_CONFIG).get("modules_to_save") or []
        config = load_part(transformers.AutoConfig, source)
        options = {"config": config, "ignore_mismatched_sizes": True} | options
    with weights_under(source) if source.is_adapted else nullcontext(source) as weights:
        network, report = load_part(loader, weights, output_loading_info=True, **options)
    unloaded = [*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]
    absent = sorted(
        key
        for key in unloaded
        if not key.endswith(_OPTIONAL_WEIGHT) and not any(f"{part}." in key for part in replaced)
    )
    if absent:
        raise InputError(
            f"{source.name} has no weights for {first_few(absent)}, "
            "so its output would be random. Give a fully trained model."
        )
    return merge_adapter(network, source) if source.is_adapted else network


def _forward_on_copy(module: torch.nn.Module, *inputs: Any) -> Any:
    return type(module).forward(copy.copy(module), *inputs)


class _OneDnnLinear(torch.nn.Linear):
    """The same product through oneDNN: torch's default leaves AMD's AVX-512 unused."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        # A decoder's single rows are bound by memory, and oneDNN costs more to call. Nor has this
        # product a gradient.
        if input.numel() < 8 * self.in_features or torch.is_grad_enabled():
            return super().forward(input)
        return onednn_product(input, self.weight, self.bias)


class Pretrained:
    """A network, with the model's own feature extractor."""

    def __init__(self, model: Model, network: Any, shortest: float = SHORTEST_SECONDS) -> None:
        speed_up(network)
        self._network, self._device = network, pick_device(model.device)
        self._dtype: torch.dtype = getattr(torch, model.precision)
        self._extractor = load_part(transformers.AutoFeatureExtractor, model.source)
        self.rate: int = self._extractor.sampling_rate
        self._fewest_samples = round(shortest * self.rate)

    def _features(self, samples: Samples) -> Any:
        padded = np.pad(samples, (0, max(0, self._fewest_samples - len(samples))))
        features = self._extractor(padded, sampling_rate=self.rate, return_tensors="pt")
        return features.to(self._device, self._dtype)
