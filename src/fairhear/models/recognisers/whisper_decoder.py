"""Whisper's decoder, a token at a time for a batch of clips, with its caches on the device."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from fairhear.models.dense import Dense, suits_onednn
from fairhear.models.encoders.packed import FeedForward, Packing, SelfAttention


class DecodingState:
    """What the clips that are still being decoded have seen. Row n of every cache is one clip's."""

    def __init__(self, encoded: Sequence[Tensor], shape: tuple[int, int, int, int]) -> None:
        layers, heads, positions, width = shape
        like = encoded[0]
        # A CPU's attention for one query is several times slower in half precision.
        dtype = torch.float32 if like.is_cpu else like.dtype
        self.cache = like.new_empty((layers, 2, len(encoded), heads, positions, width), dtype=dtype)
        self.position = 0
        self.audio = _EachClip(encoded) if suits_onednn(like) else _AllClips(encoded)

    def drop(self, finished: Sequence[bool]) -> list[int]:
        """Fills the finished rows with the last ones. Returns the row that each was before."""
        count = finished.count(False)
        holes = [row for row in range(count) if finished[row]]
        moved = [row for row in range(count, len(finished)) if not finished[row]]
        self.cache[:, :, holes, :, : self.position] = self.cache[:, :, moved, :, : self.position]
        self.cache = self.cache[:, :, :count]
        rows = list(range(count))
        for hole, row in zip(holes, moved, strict=True):
            rows[hole] = row
        self.audio.keep(rows)
        return rows


class _EachClip:
    """The encoder's states, laid out for oneDNN, which takes one matrix at a time."""

    def __init__(self, encoded: Sequence[Tensor]) -> None:
        self._clips = [(Dense(states), Dense(states.T.contiguous())) for states in encoded]

    def attend(self, queries: Tensor) -> Tensor:
        pairs = zip(queries, self._clips, strict=True)
        return torch.stack([mix(scores(query).softmax(1)) for query, (scores, mix) in pairs])

    def keep(self, rows: list[int]) -> None:
        self._clips = [self._clips[row] for row in rows]


class _AllClips:
    """The encoder's states, padded to one length."""

    def __init__(self, encoded: Sequence[Tensor]) -> None:
        packing = Packing([len(states) for states in encoded], encoded[0].device)
        self._states, self._present = packing.pad(torch.cat(list(encoded))), packing.present

    def attend(self, queries: Tensor) -> Tensor:
        scores = queries @ self._states.mT
        if self._present is not None:
            scores = scores.where(self._present[:, None], -torch.inf)
        return scores.softmax(2) @ self._states

    def keep(self, rows: list[int]) -> None:
        self._states = self._states[rows]
        self._present = None if self._present is None else self._present[rows]


class _CrossAttention:
    """Projects one query through the key and value weights, in place of all 1,500 states.

    The result is the same: a key's bias cancels in the softmax, and a value's passes through a
    weighted mean. Every layer then reads the same states, and none needs a cache of its own.
    """

    def __init__(self, module: Any) -> None:
        by_head = (module.num_heads, module.head_dim)
        self._query, self._output = Dense.of(module.q_proj), Dense.of(module.out_proj)
        self._keys = module.k_proj.weight.detach().unflatten(0, by_head)
        self._values = module.v_proj.weight.detach().unflatten(0, by_head).mT.contiguous()
        self._value_bias, self._scale = module.v_proj.bias.detach(), module.head_dim**-0.5

    def __call__(self, rows: Tensor, state: DecodingState) -> Tensor:
        queries = self._query(rows).mul_(self._scale).view(len(rows), len(self._keys), -1)
        mixed = state.audio.attend((queries.transpose(0, 1) @ self._keys).transpose(0, 1))
        values = (mixed.transpose(0, 1) @ self._values).transpose(0, 1)
        return self._output(values.flatten(1) + self._value_bias)


class _Layer:
    def __init__(self, layer: Any) -> None:
        self._own, self._cross = SelfAttention(layer.self_attn), _CrossAttention(layer.encoder_attn)
        self._feed_forward = FeedForward(layer.fc1, layer.activation_fn, layer.fc2)
        self._norms = (
            layer.self_attn_layer_norm,
            layer.encoder_attn_layer_norm,
            layer.final_layer_norm,
        )

    def __call__(self, rows: Tensor, cache: Tensor, state: DecodingState) -> Tensor:
        projected = self._own.project(self._norms[0](rows)).to(cache.dtype)
        by_head = projected.view(len(rows), 3, self._own.heads, -1).transpose(0, 1)
        cache[:, :, :, state.position] = by_head[1:]
        keys, values = cache[:, :, :, : state.position + 1]
        mixed = functional.scaled_dot_product_attention(by_head[0, :, :, None], keys, values)
        rows = self._own.output(mixed.flatten(1).to(rows.dtype)).add_(rows)
        rows = self._cross(self._norms[1](rows), state).add_(rows)
        return self._feed_forward(self._norms[2](rows)).add_(rows)


class WhisperDecoder:
    def __init__(self, network: Any) -> None:
        decoder, config = network.model.decoder, network.config
        self._tokens = decoder.embed_tokens.weight.detach()
        self._positions = decoder.embed_positions.weight.detach()
        self._layers = [_Layer(layer) for layer in decoder.layers]
        self._norm, self._output = decoder.layer_norm, Dense.of(network.proj_out)
        heads, self.longest = config.decoder_attention_heads, int(config.max_target_positions)
        self._cache_shape = len(self._layers), heads, self.longest, config.d_model // heads

    def start(self, encoded: Sequence[Tensor]) -> DecodingState:
        return DecodingState(encoded, self._cache_shape)

    def step(self, tokens: Tensor, state: DecodingState) -> Tensor:
        """Reads one more token of each clip."""
        rows: Tensor = self._tokens[tokens] + self._positions[state.position]
        for layer, cache in zip(self._layers, state.cache, strict=True):
            rows = layer(rows, cache, state)
        state.position += 1
        return rows

    def logits(self, rows: Tensor) -> Tensor:
        return self._output(self._norm(rows)).float()
