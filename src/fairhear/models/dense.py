"""Linear layers for inference. On x86 they use oneDNN: torch's own leave AMD's AVX-512 unused."""

import platform

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers.activations import GELUActivation, SiLUActivation

# Only a hint for the layout: any number of rows can be multiplied.
_TYPICAL_ROWS = 256
_FUSED: dict[type, tuple[str, str]] = {
    GELUActivation: ("gelu", "none"),
    SiLUActivation: ("swish", ""),
}


def suits_onednn(weight: Tensor) -> bool:
    onednn = torch.ops.mkldnn
    if not (weight.is_cpu and platform.machine() in ("x86_64", "AMD64")):
        return False
    return hasattr(onednn, "_linear_pointwise") and (
        weight.dtype == torch.float32
        or (weight.dtype == torch.bfloat16 and onednn._is_mkldnn_bf16_supported())
    )


class Dense:
    """`rows @ weight.T + bias`, with the weight laid out once as the processor wants it."""

    def __init__(self, weight: Tensor, bias: Tensor | None = None) -> None:
        self._is_packed = suits_onednn(weight)
        self._weight, self._bias = weight.detach(), None if bias is None else bias.detach()
        if self._is_packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _TYPICAL_ROWS)

    @classmethod
    def of(cls, *layers: nn.Linear) -> "Dense":
        """Several layers with one input become one, with their outputs side by side."""
        if len(layers) == 1:
            return cls(layers[0].weight, layers[0].bias)
        biases: list[Tensor] = [
            each.weight.new_zeros(len(each.weight)) if each.bias is None else each.bias
            for each in layers
        ]
        return cls(torch.cat([each.weight for each in layers]), torch.cat(biases))

    @classmethod
    def of_convolution(cls, convolution: nn.Conv1d) -> "Dense":
        """For the rows that `spans` gives."""
        return cls(convolution.weight.mT.flatten(1), convolution.bias)

    def __call__(self, rows: Tensor) -> Tensor:
        if self._is_packed:
            return onednn_product(rows, self._weight, self._bias)
        return functional.linear(rows, self._weight, self._bias)

    def then(self, activation: nn.Module, rows: Tensor) -> Tensor:
        """The activation of the product, in one pass over memory where oneDNN can."""
        fused = _FUSED.get(type(activation)) if self._is_packed else None
        if fused:
            return onednn_product(rows, self._weight, self._bias, fused)
        activated: Tensor = activation(self(rows))
        return activated


def onednn_product(
    rows: Tensor, weight: Tensor, bias: Tensor | None = None, then: tuple[str, str] = ("none", "")
) -> Tensor:
    result: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, then[0], [], then[1])
    return result


def spans(frames: Tensor, size: int, stride: int) -> Tensor:
    """For clips by frames by channels: what each step of a convolution reads, side by side."""
    return frames.unfold(1, size, stride).mT.flatten(2)
