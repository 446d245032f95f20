"""Transformer layers over the frames of several clips, packed end to end without padding."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from fairhear.audio.batches import Batching
from fairhear.models.dense import Dense, onednn_product, suits_onednn

Item = TypeVar("Item")

# Enough rows for a product to run at full speed, and few enough to stay in a CPU's caches.
_FRAMES_ON_A_CPU = 1500
_QUERIES_AT_ONCE = 256
# Below this, torch's own attention is as fast.
_FRAMES_FOR_ONEDNN = 256


def groups(
    items: Sequence[Item], frames: Sequence[int], device: torch.device
) -> Iterator[Sequence[Item]]:
    """The clips of a batch that go through the layers together."""
    limit = Batching(len(items), _FRAMES_ON_A_CPU) if device.type == "cpu" else Batching(len(items))
    return (items[run.start : run.stop] for run in limit.split(frames))


class Packing:
    """Which rows belong to which clip."""

    def __init__(self, lengths: Sequence[int], device: torch.device) -> None:
        self.lengths, self._device = list(lengths), device
        self._is_even = len(set(lengths)) == 1

    @cached_property
    def present(self) -> Tensor | None:
        """Clips by frames of the longest: those that are not padding. None if all are."""
        if self._is_even:
            return None
        return self._present_on_cpu().to(self._device)

    @cached_property
    def _places(self) -> Tensor:
        return self._present_on_cpu().flatten().nonzero()[:, 0].to(self._device)

    def _present_on_cpu(self) -> Tensor:
        return torch.arange(max(self.lengths)) < torch.tensor(self.lengths)[:, None]

    def pack(self, padded: Tensor) -> Tensor:
        rows = padded.flatten(0, 1)
        return rows if self._is_even else rows.index_select(0, self._places)

    def pad(self, rows: Tensor) -> Tensor:
        """Clips by frames by dimensions, with zeros after each clip's end."""
        shape = len(self.lengths), max(self.lengths)
        if not self._is_even:
            padded = rows.new_zeros(shape[0] * shape[1], rows.shape[1])
            rows = padded.index_copy_(0, self._places, rows)
        return torch.unflatten(rows, 0, shape)

    def split(self, rows: Tensor) -> Sequence[Tensor]:
        return torch.split(rows, self.lengths)

    def attend(self, projected: Tensor, heads: int) -> Tensor:
        """Self-attention within each clip, given each row's query, key and value side by side."""
        if suits_onednn(projected):
            return torch.cat([_attend_in_one(clip, heads) for clip in self.split(projected)])
        mask = None if self.present is None else self.present[:, None, None]
        return self.pack(_attend(self.pad(projected), heads, mask))


def _attend(projected: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    queries, keys, values = torch.unflatten(projected, 2, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    mixed = functional.scaled_dot_product_attention(queries, keys, values, mask)
    return mixed.transpose(1, 2).flatten(2)


def _attend_in_one(projected: Tensor, heads: int) -> Tensor:
    if len(projected) < _FRAMES_FOR_ONEDNN:
        return _attend(projected[None], heads)[0]
    queries, keys, values = torch.unflatten(projected, 1, (3, heads, -1)).permute(1, 2, 0, 3)
    mixed = projected.new_empty(len(projected), heads, queries.shape[2])
    for head in range(heads):
        own_keys, own_values = keys[head].contiguous(), values[head].contiguous().T
        scaled = queries[head] * queries.shape[2] ** -0.5
        for first in range(0, len(scaled), _QUERIES_AT_ONCE):
            block = slice(first, first + _QUERIES_AT_ONCE)
            weights = onednn_product(scaled[block], own_keys)
            mixed[block, head] = onednn_product(torch.softmax(weights, 1, out=weights), own_values)
    return mixed.flatten(1)


class FeedForward:
    def __init__(self, widen: nn.Linear, activation: nn.Module, narrow: nn.Linear) -> None:
        self._widen, self._narrow = Dense.of(widen), Dense.of(narrow)
        self._activation = activation

    def __call__(self, rows: Tensor) -> Tensor:
        return self._narrow(self._widen.then(self._activation, rows))


class SelfAttention:
    """From the module that Whisper and wav2vec2 have in transformers."""

    def __init__(self, module: Any) -> None:
        self.project = Dense.of(module.q_proj, module.k_proj, module.v_proj)
        self.output, self.heads = Dense.of(module.out_proj), int(module.num_heads)

    def __call__(self, rows: Tensor, packing: Packing) -> Tensor:
        return self.output(packing.attend(self.project(rows), self.heads))


@dataclass(frozen=True)
class EncoderLayer:
    attention: SelfAttention
    attention_norm: nn.LayerNorm
    feed_forward: FeedForward
    feed_forward_norm: nn.LayerNorm
    normalises_first: bool = True
    adapter: Callable[[Tensor], Tensor] | None = None

    def __call__(self, rows: Tensor, packing: Packing) -> Tensor:
        if self.normalises_first:
            rows = self.attention(self.attention_norm(rows), packing).add_(rows)
            rows = self.feed_forward(self.feed_forward_norm(rows)).add_(rows)
        else:
            rows = self.attention_norm(self.attention(rows, packing).add_(rows))
            rows = self.feed_forward_norm(self.feed_forward(rows).add_(rows))
        return rows + self.adapter(rows) if self.adapter else rows
