"""Loading Hugging Face models and running them fast, in float32."""

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from fairhear.errors import InputError, first_few
from fairhear.models.signal import Samples
from fairhear.models.source import ModelSource
from fairhear.runtime.workers import available_cores, thread_count

# Used in training only, and absent from many published checkpoints.
_OPTIONAL_WEIGHT = "masked_spec_embed"


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):
        raise InputError(f"The device {name!r} is not available here. Try --device cpu.") from None


@contextmanager
def running_models() -> Iterator[None]:
    """Share the cores among the worker threads, and keep the library's chatter off the screen."""
    logging: Any = transformers.logging
    threads, verbosity = torch.get_num_threads(), logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    # oneDNN keeps a kernel for each of the last 1,024 shapes. Every clip has its own, and they
    # would hold gigabytes.
    for setting in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(setting, "32")
    torch.set_num_threads(max(1, available_cores() // thread_count()))
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        # By default a GPU rounds the inputs of convolutions to 10 bits.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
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
    if not Path(source.name).is_dir():
        options["revision"] = source.revision
    try:
        return loader.from_pretrained(source.name, trust_remote_code=False, **options)
    except Exception as error:  # Each file format's library has its own type for a damaged file.
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot load the model {source.name}: {cause}") from None


def load_network(loader: Any, source: ModelSource, device: torch.device, **options: Any) -> Any:
    network, report = load_part(
        loader, source, dtype=torch.float32, output_loading_info=True, **options
    )
    absent = sorted(key for key in report["missing_keys"] if not key.endswith(_OPTIONAL_WEIGHT))
    if absent:
        raise InputError(
            f"{source.name} has no weights for {first_few(absent, len(absent))}, "
            "so its output would be random. Give a fully trained model."
        )
    has_onednn = hasattr(torch.ops.mkldnn, "_linear_pointwise")
    if device.type == "cpu" and has_onednn and platform.machine() in ("x86_64", "AMD64"):
        for module in network.modules():
            if type(module) is torch.nn.Linear:
                module.__class__ = _OneDnnLinear
    return network.to(device).eval()


class _OneDnnLinear(torch.nn.Linear):
    """The same float32 product through oneDNN: torch's default leaves AMD's AVX-512 unused."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        # A decoder's single rows are bound by memory, and oneDNN costs more to call. Nor has this
        # product a gradient.
        if input.numel() < 8 * self.in_features or torch.is_grad_enabled():
            return super().forward(input)
        product = torch.ops.mkldnn._linear_pointwise
        result: torch.Tensor = product(input, self.weight, self.bias, "none", [], "")
        return result


class Frontend:
    """A model's own feature extractor, delivering to its device."""

    def __init__(self, source: ModelSource, device: torch.device, shortest: float = 0.2) -> None:
        self._extractor = load_part(transformers.AutoFeatureExtractor, source)
        self._device = device
        self.rate: int = self._extractor.sampling_rate
        self._fewest_samples = round(shortest * self.rate)

    def __call__(self, samples: Samples) -> Any:
        # Convolutions fail on input shorter than their span.
        padded = np.pad(samples, (0, max(0, self._fewest_samples - len(samples))))
        features = self._extractor(padded, sampling_rate=self.rate, return_tensors="pt")
        return features.to(self._device)


def first_of_batch(tensor: torch.Tensor) -> NDArray[np.float32]:
    return tensor[0].cpu().numpy()
