"""The convolutions that turn samples into wav2vec2's frames, as matrix products."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from fairhear.audio.signal import Samples
from fairhear.models.backend import padded_samples
from fairhear.models.dense import Dense, spans

# The first layer's output takes 130 kB a frame, so a clip goes through in pieces.
_FRAMES_ON_A_CPU, _FRAMES_ON_A_GPU = 32, 10_000


class WaveformEncoder:
    """Each frame reads only its own stretch of samples, so padding changes no frame of a clip."""

    def __init__(self, layers: Sequence[Any]) -> None:
        self._first, self._others = _FirstLayer(layers[0]), [_Layer(each) for each in layers[1:]]
        self._device = layers[0].conv.weight.device
        strides = [each.conv.stride[0] for each in layers]
        self._step = math.prod(strides)
        self._span: int = 1 + sum(
            (each.conv.kernel_size[0] - 1) * math.prod(strides[:n]) for n, each in enumerate(layers)
        )

    def frames(self, samples: int) -> int:
        return int((samples - self._span) // self._step + 1)

    def __call__(self, clips: Sequence[Samples]) -> Tensor:
        """The clips' frames, end to end."""
        if self._device.type == "cpu":
            return torch.cat([self._padded([clip], _FRAMES_ON_A_CPU)[0] for clip in clips])
        return self.together(clips)

    def together(self, clips: Sequence[Samples]) -> Tensor:
        padded = self._padded(clips, max(1, _FRAMES_ON_A_GPU // len(clips)))
        pairs = zip(padded, clips, strict=True)
        return torch.cat([frames[: self.frames(len(clip))] for frames, clip in pairs])

    def _padded(self, clips: Sequence[Samples], at_once: int) -> Tensor:
        samples = padded_samples(clips, max(map(len, clips)), self._device)
        filters, pieces = self._first.filters(clips), []
        for first in range(0, self.frames(samples.shape[1]), at_once):
            piece = samples[:, first * self._step :][:, : (at_once - 1) * self._step + self._span]
            frames = self._first(piece, *filters)
            for layer in self._others:
                frames = layer(frames)
            pieces.append(frames)
        return torch.cat(pieces, dim=1)


class _FirstLayer:
    """In float32 at any precision, since bfloat16 would keep only 8 bits of each sample."""

    def __init__(self, layer: Any) -> None:
        convolution, norm = layer.conv, getattr(layer, "layer_norm", None)
        self._size, self._stride = convolution.kernel_size[0], convolution.stride[0]
        self._device, self._dtype = convolution.weight.device, convolution.weight.dtype
        self._weights = _array(convolution.weight[:, 0].T)
        self._bias = 0 * self._weights[0] if convolution.bias is None else _array(convolution.bias)
        self._over_time = None
        if isinstance(norm, nn.GroupNorm):
            self._over_time, norm = (_array(norm.weight), _array(norm.bias), norm.eps), None
        self._norm, self._activation = norm or nn.Identity(), layer.activation

    def filters(self, clips: Sequence[Samples]) -> tuple[Tensor, Tensor]:
        """Each clip's weights and bias."""
        stacked = np.stack([np.vstack(self._filter(clip)) for clip in clips]).astype(np.float32)
        both = torch.from_numpy(stacked).to(self._device)
        return both[:, :-1], both[:, -1:]

    def _filter(self, clip: Samples) -> tuple[Any, Any]:
        """A norm over the whole clip becomes part of the filter, so that pieces can go alone.

        A channel's mean and variance follow from those of the samples that the filter spans.
        """
        if self._over_time is None:
            return self._weights, self._bias
        gain, shift, epsilon = self._over_time
        seen = sliding_window_view(clip, self._size)[:: self._stride].astype(np.float64)
        mean = seen.mean(axis=0)
        covariance = seen.T @ seen / len(seen) - np.outer(mean, mean)
        variance = (covariance @ self._weights * self._weights).sum(axis=0).clip(0)
        weights = self._weights * (gain / np.sqrt(variance + epsilon))
        return weights, shift - mean @ weights

    def __call__(self, samples: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        frames = torch.baddbmm(bias, samples.unfold(1, self._size, self._stride), weights)
        activated: Tensor = self._activation(self._norm(frames.to(self._dtype)))
        return activated


class _Layer:
    def __init__(self, layer: Any) -> None:
        self._size, self._stride = layer.conv.kernel_size[0], layer.conv.stride[0]
        self._dense, self._norm = (
            Dense.of_convolution(layer.conv),
            getattr(layer, "layer_norm", None),
        )
        self._activation = layer.activation

    def __call__(self, frames: Tensor) -> Tensor:
        rows = spans(frames, self._size, self._stride)
        if self._norm is None:
            return self._dense.then(self._activation, rows)
        activated: Tensor = self._activation(self._norm(self._dense(rows)))
        return activated


def _array(weight: Tensor) -> Any:
    return weight.detach().cpu().double().numpy()
