"""Parakeet's encoder, run on many windows at once with the result that each would have alone.

The windows' frames lie end to end, so the matrix products, which are nearly all of the work, are
tall and hold no padding. Only attention and the convolutions see the windows apart.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from fairhear.models.dense import Dense, onednn_product, suits_onednn
from fairhear.models.encoders.packed import FeedForward, Packing

# Below this, torch's own product is as fast.
_FRAMES_FOR_ONEDNN = 128
_NORMS = "feed_forward1", "self_att", "conv", "feed_forward2", "out"


class FastConformer(nn.Module):
    """Takes over the weights of a `ParakeetEncoder`, for windows of up to `longest` features."""

    def __init__(self, encoder: Any, longest: int) -> None:
        super().__init__()
        layers: Any = nn.Sequential(
            *(
                nn.ReLU(True) if type(each) is nn.ReLU else each
                for each in encoder.subsampling.layers
            )
        )
        self.subsampling = layers.to(memory_format=torch.channels_last)
        self.projection, self._scale = encoder.subsampling.linear, encoder.input_scale
        frames = int(encoder._get_subsampling_output_length(torch.tensor(longest)))
        positions = encoder.encode_positions(self.projection.weight.new_empty(1, frames, 0))[0]
        # Each layer is freed once it is copied, or the model would be in memory twice.
        self.blocks = [_Block(encoder.layers.pop(0), positions) for _ in range(len(encoder.layers))]

    def subsample(self, features: Sequence[Tensor]) -> tuple[Tensor, list[int]]:
        """What enters the first layer, and each window's number of frames."""
        # One at a time: before subsampling, a second of audio takes 3 MB.
        subsampled = [self.subsampling(each[None, None])[0].transpose(0, 1) for each in features]
        frames = self.projection(torch.cat(subsampled).flatten(1)) * self._scale
        return frames, [len(each) for each in subsampled]

    def forward(self, frames: Tensor, lengths: Sequence[int]) -> list[Tensor]:
        """The frames, and what leaves each layer."""
        states, packing = [frames], Packing(lengths, frames.device)
        for block in self.blocks:
            states.append(block(states[-1], packing))
        return states


class _Block:
    def __init__(self, layer: Any, positions: Tensor) -> None:
        self._first, self._second = (
            FeedForward(each.linear1, each.activation, each.linear2)
            for each in (layer.feed_forward1, layer.feed_forward2)
        )
        self._attend = _Attention(layer.self_attn, positions)
        self._convolve = _Convolution(layer.conv)
        self._norms = [getattr(layer, f"norm_{name}") for name in _NORMS]

    def __call__(self, states: Tensor, packing: Packing) -> Tensor:
        states = states.add(self._first(self._norms[0](states)), alpha=0.5)
        states += self._attend(self._norms[1](states), packing)
        states += self._convolve(self._norms[2](states), packing)
        states.add_(self._second(self._norms[3](states)), alpha=0.5)
        normalised: Tensor = self._norms[4](states)
        return normalised


class _Attention:
    def __init__(self, module: Any, positions: Tensor) -> None:
        parts = module.q_proj, module.k_proj, module.v_proj
        self._project, self._output = Dense.of(*parts), Dense.of(module.o_proj)
        self._heads = [part.out_features // module.head_dim for part in parts]
        self._for_keys, self._for_distances = module.bias_u, module.bias_v
        # transformers projects the positions anew for every window, though they never change.
        distances = module.relative_k_proj(positions).unflatten(1, (-1, module.head_dim))
        self._distances = (distances * module.scaling).transpose(0, 1).contiguous()

    def __call__(self, states: Tensor, packing: Packing) -> Tensor:
        projected = self._project(states)
        if suits_onednn(projected):
            attended = torch.cat([self._attend(each[None])[0] for each in packing.split(projected)])
        else:
            attended = packing.pack(self._attend(packing.pad(projected), packing.present))
        return self._output(attended)

    def _attend(self, projected: Tensor, present: Tensor | None = None) -> Tensor:
        windows, length, _ = projected.shape
        by_head = projected.view(windows, length, sum(self._heads), -1)
        query, key, value = torch.split(by_head, self._heads, dim=2)
        middle = self._distances.shape[1] // 2
        distances = self._distances[:, middle - length + 1 : middle + length]
        queries = (query + self._for_distances).flatten(0, 1).transpose(0, 1)
        if suits_onednn(queries) and length >= _FRAMES_FOR_ONEDNN:
            by_distance = torch.stack([*map(onednn_product, queries.contiguous(), distances)])
        else:
            by_distance = queries @ distances.mT
        # Frame i sees frame j at distance i - j, so each row starts one column further left.
        head, row, _ = by_distance.stride()
        by_frame = by_distance.as_strided(
            (windows, len(distances), length, length), (length * row, head, row - 1, 1), length - 1
        )
        if present is not None:
            by_frame = by_frame.where(present[:, None, None], -torch.inf)
        attended = functional.scaled_dot_product_attention(
            (query + self._for_keys).transpose(1, 2),
            key.transpose(1, 2),
            value.transpose(1, 2),
            # A copy, since a GPU's kernels need a mask that starts on a boundary.
            attn_mask=by_frame.clone(memory_format=torch.contiguous_format),
            enable_gqa=self._heads[0] > self._heads[1],
        )
        return attended.transpose(1, 2).flatten(2)


class _Convolution:
    def __init__(self, module: Any) -> None:
        self._widen = Dense.of_convolution(module.pointwise_conv1)
        self._narrow = Dense.of_convolution(module.pointwise_conv2)
        depthwise = fuse_conv_bn_eval(module.depthwise_conv, module.norm)
        self._weight, self._bias = depthwise.weight[:, :, None], depthwise.bias
        self._activation = module.activation

    def __call__(self, states: Tensor, packing: Packing) -> Tensor:
        rows = packing.pad(functional.glu(self._widen(states)))
        # As an image one pixel high with its channels last, so that nothing is transposed.
        image = rows[:, None].permute(0, 3, 1, 2)
        image = functional.conv2d(image, self._weight, self._bias, 1, "same", 1, len(self._weight))
        return self._narrow(self._activation(packing.pack(image[:, :, 0].mT)))
