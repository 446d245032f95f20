"""Parakeet's encoder, run on many windows at once with the result that each would have alone.

The windows' frames lie end to end, so the matrix products, which are nearly all of the work, are
tall and hold no padding. Only attention and the convolutions see the windows apart.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval


class Packing(NamedTuple):
    """Between frames that lie end to end, and a row for each window."""

    frames: Tensor
    """The frame at each place of each row. Past a window's end, any."""
    is_padding: Tensor
    places: Tensor
    """Of each frame, in the flattened rows."""

    @classmethod
    def of(cls, lengths: Sequence[int], device: torch.device) -> "Packing":
        is_real = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
        frames = is_real.flatten().cumsum(0).view_as(is_real) - 1
        return cls(*(each.to(device) for each in (frames, ~is_real, is_real.flatten().nonzero())))

    def rows(self, frames: Tensor) -> Tensor:
        return frames.index_select(0, self.frames.flatten()).view(*self.frames.shape, -1)

    def packed(self, rows: Tensor) -> Tensor:
        return rows.reshape(self.frames.numel(), -1).index_select(0, self.places[:, 0])


class FastConformer(nn.Module):
    """Takes over the weights of a `ParakeetEncoder`, for windows of up to `longest` features."""

    def __init__(self, encoder: Any, longest: int) -> None:
        super().__init__()
        layers: Any = nn.Sequential(*encoder.subsampling.layers)
        self.subsampling = layers.to(memory_format=torch.channels_last)
        self.projection, self._scale = encoder.subsampling.linear, encoder.input_scale
        frames = int(encoder._get_subsampling_output_length(torch.tensor(longest)))
        positions = encoder.encode_positions(self.projection.weight.new_empty(1, frames, 0))[0]
        self.blocks = nn.ModuleList(_Block(layer, positions) for layer in encoder.layers)

    def subsample(self, features: Sequence[Tensor]) -> tuple[Tensor, list[int]]:
        """What enters the first layer, and each window's number of frames."""
        # One at a time: before subsampling, a second of audio takes 3 MB.
        subsampled = [self.subsampling(each[None, None])[0].transpose(0, 1) for each in features]
        frames = self.projection(torch.cat(subsampled).flatten(1)) * self._scale
        return frames, [len(each) for each in subsampled]

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        """The frames, and what leaves each layer."""
        states, packing = [frames], Packing.of(lengths, frames.device)
        for block in self.blocks:
            states.append(block(states[-1], packing))
        return states


class _Block(nn.Module):
    distances: Tensor

    def __init__(self, layer: Any, positions: Tensor) -> None:
        super().__init__()
        self.layer: Any = layer
        attention, convolution = layer.self_attn, layer.conv
        # transformers projects the positions anew for every window, though they never change.
        distances = attention.relative_k_proj(positions).unflatten(1, (-1, attention.head_dim))
        self.register_buffer("distances", (distances * attention.scaling).permute(1, 2, 0))
        self.widen = as_linear(convolution.pointwise_conv1)
        self.narrow = as_linear(convolution.pointwise_conv2)
        self.depthwise = fuse_conv_bn_eval(convolution.depthwise_conv, convolution.norm)
        del attention.relative_k_proj, convolution.pointwise_conv1, convolution.pointwise_conv2

    def forward(self, states: Tensor, packing: Packing) -> Tensor:
        layer = self.layer
        states = states.add(layer.feed_forward1(layer.norm_feed_forward1(states)), alpha=0.5)
        states += self._attend(layer.norm_self_att(states), packing)
        states += self._convolve(layer.norm_conv(states), packing)
        states.add_(layer.feed_forward2(layer.norm_feed_forward2(states)), alpha=0.5)
        normalised: Tensor = layer.norm_out(states)
        return normalised

    def _attend(self, states: Tensor, packing: Packing) -> Tensor:
        attention = self.layer.self_attn
        windows, length = packing.frames.shape
        query, key, value = (
            packing.rows(project(states)).view(windows, length, -1, attention.head_dim)
            for project in (attention.q_proj, attention.k_proj, attention.v_proj)
        )
        middle = self.distances.shape[2] // 2
        distances = self.distances[:, :, middle - length + 1 : middle + length]
        by_distance = (query + attention.bias_v).flatten(0, 1).transpose(0, 1) @ distances
        # Frame i sees frame j at distance i - j, so each row starts one column further left.
        head, row, _ = by_distance.stride()
        by_frame = by_distance.as_strided(
            (windows, len(distances), length, length), (length * row, head, row - 1, 1), length - 1
        )
        attended = functional.scaled_dot_product_attention(
            (query + attention.bias_u).transpose(1, 2),
            key.transpose(1, 2),
            value.transpose(1, 2),
            attn_mask=by_frame.masked_fill(packing.is_padding[:, None, None], -torch.inf),
            enable_gqa=attention.num_key_value_groups > 1,
        )
        output: Tensor = attention.o_proj(packing.packed(attended.transpose(1, 2)))
        return output

    def _convolve(self, states: Tensor, packing: Packing) -> Tensor:
        rows = packing.rows(functional.glu(self.widen(states)))
        rows.masked_fill_(packing.is_padding[:, :, None], 0)
        # As an image one pixel high with its channels last, so that nothing is transposed.
        weight, bias = self.depthwise.weight[:, :, None], self.depthwise.bias
        image = rows[:, None].permute(0, 3, 1, 2)
        image = functional.conv2d(image, weight, bias, padding="same", groups=len(weight))
        convolved = packing.packed(image.permute(0, 2, 3, 1))
        output: Tensor = self.narrow(self.layer.conv.activation(convolved))
        return output


def linear(weight: Tensor, bias: Tensor | None) -> nn.Linear:
    module = nn.Linear(weight.shape[1], weight.shape[0], bias=False, device="meta")
    module.weight = nn.Parameter(weight, requires_grad=False)
    if bias is not None:
        module.bias = nn.Parameter(bias, requires_grad=False)
    return module


def as_linear(pointwise: nn.Conv1d) -> nn.Linear:
    return linear(pointwise.weight[:, :, 0], pointwise.bias)
