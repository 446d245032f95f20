"""Which device runs a model, and how exactly it computes."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from numpy.typing import NDArray

from fairhear.errors import InputError


def pick_device(name: str) -> torch.device:
    if name == "auto":
        others = "mps" if torch.backends.mps.is_available() else "cpu"
        name = "cuda" if torch.cuda.is_available() else others
    # Launchers such as accelerate and torchrun number the processes of a machine.
    if name == "cuda" and "LOCAL_RANK" in os.environ and torch.cuda.is_available():
        name = f"cuda:{int(os.environ['LOCAL_RANK']) % torch.cuda.device_count()}"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):
        raise InputError(f"The device {name!r} is not available here. Try --device cpu.") from None


def best_precision(name: str) -> str:
    """Half precision on a GPU, in the form with float32's range where the card has it."""
    device = pick_device(name)
    if device.type == "cuda":
        return "bfloat16" if torch.cuda.get_device_capability(device) >= (8, 0) else "float16"
    return "float16" if device.type == "mps" else "float32"


@contextmanager
def full_float32() -> Iterator[None]:
    """A GPU rounds the inputs of convolutions to 10 bits, and a caller may have asked for more."""
    # Each level inherits from the one before, so its own value shows once that one is cleared.
    levels = [("generic", "all")] + [
        (backend, operation)
        for backend in ("cuda", "mkldnn")
        for operation in ("all", "matmul", "conv", "rnn")
    ]
    before = []
    for level in levels:
        before.append(torch._C._get_fp32_precision_getter(*level))
        torch._C._set_fp32_precision_setter(*level, "none")
    try:
        yield
    finally:
        for level, precision in zip(levels, before, strict=True):
            torch._C._set_fp32_precision_setter(*level, precision)


def moments(layers: Sequence[torch.Tensor]) -> NDArray[np.float64]:
    """Sums over time of the powers 0, 1 and 2, by layer and dimension. Only they leave a GPU."""
    if len({len(layer) for layer in layers}) > 1:
        # Some encoders subsample between their layers.
        return np.concatenate([moments([layer]) for layer in layers], axis=1)
    states = torch.stack(list(layers)).float()
    centre = states.mean(dim=1, keepdim=True)
    spread = (states - centre).square().mean(dim=1, keepdim=True)
    mean, variance = torch.stack([centre, spread])[:, :, 0].cpu().numpy().astype(np.float64)
    return np.asarray(states.shape[1] * np.stack([np.ones_like(mean), mean, variance + mean**2]))
