"""wav2vec2, HuBERT and MMS on several clips at once, with the result that each would have alone."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoFeatureExtractor

from fairhear.audio.batches import Batching
from fairhear.audio.signal import Samples
from fairhear.models.backend import SHORTEST_SECONDS, load_cohort_input, load_part
from fairhear.models.dense import Dense, suits_onednn
from fairhear.models.encoders.packed import (
    EncoderLayer,
    FeedForward,
    Packing,
    SelfAttention,
    groups,
)
from fairhear.models.encoders.waveform import WaveformEncoder
from fairhear.models.protocols import Encoder, Encoding, Window
from fairhear.models.source import Model

_ARCHITECTURES = "wav2vec2", "hubert", "unispeech", "unispeech-sat"
_UNUSUAL_PARTS = "add_adapter", "conv_pos_batch_norm"
_TYPICAL_FRAMES = 256
_ON_A_CPU, _ON_A_GPU = Batching(clips=16, seconds=30), Batching(clips=256, seconds=1200)


def is_wav2vec2(config: Any) -> bool:
    is_usual = not any(getattr(config, part, False) for part in _UNUSUAL_PARTS)
    return config.model_type in _ARCHITECTURES and is_usual


class Wav2Vec2Encoder(Encoder):
    """Takes over the weights of transformers' network. A CTC `head` adds emissions."""

    def __init__(self, model: Model, network: Any, head: nn.Linear | None = None) -> None:
        config, encoder = network.config, network.encoder
        self._device, self._dtype = network.device, network.dtype
        self._extractor = load_part(AutoFeatureExtractor, model.source)
        self.rate: int = self._extractor.sampling_rate
        self.batching = _ON_A_CPU if self._device.type == "cpu" else _ON_A_GPU
        self._waveform = WaveformEncoder(network.feature_extractor.conv_layers)
        self._feature_norm = getattr(network.feature_projection, "layer_norm", nn.Identity())
        self._projection = Dense.of(network.feature_projection.projection)
        self._positions = _Positions(encoder.pos_conv_embed)
        self._first_norm = nn.Identity() if config.do_stable_layer_norm else encoder.layer_norm
        self._last_norm = encoder.layer_norm if config.do_stable_layer_norm else nn.Identity()
        self._layers = [_layer(layer, config.do_stable_layer_norm) for layer in encoder.layers]
        self._head = Dense.of(head) if head else None
        self._frozen = model.source.frozen_layers
        self._cohort_input = load_cohort_input(model, config.hidden_size) if head else None

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        frames = [self._waveform.frames(len(window.samples)) for window in batch]
        for group in groups(batch, frames, self._device):
            clips = [self._prepared(window.samples) for window in group]
            packing = Packing([self._waveform.frames(len(clip)) for clip in clips], self._device)
            rows = self._projection(self._feature_norm(self._waveform(clips)))
            rows = self._first_norm(rows + self._positions(rows, packing))
            yield from self._from_layer(0, rows, packing, [window.cohort for window in group])

    @torch.inference_mode()
    def encode_states(self, states: Tensor, cohort: int) -> Encoding:
        """Given what leaves the model's frozen layers."""
        rows, packing = states.to(self._device, self._dtype), Packing([len(states)], self._device)
        return next(self._from_layer(self._frozen, rows, packing, [cohort]))

    def _prepared(self, samples: Samples) -> Samples:
        padded = np.pad(samples, (0, max(0, round(SHORTEST_SECONDS * self.rate) - len(samples))))
        return np.asarray(self._extractor(padded, sampling_rate=self.rate).input_values[0])

    def _from_layer(
        self, first: int, rows: Tensor, packing: Packing, cohorts: list[int]
    ) -> Iterator[Encoding]:
        states = [rows]
        for place, layer in enumerate(self._layers[first:], first):
            if self._cohort_input and place == self._frozen:
                numbers = torch.tensor(cohorts, device=self._device)
                rows = packing.pack(self._cohort_input(packing.pad(rows), numbers))
            states.append(rows := layer(rows, packing))
        by_clip = zip(*map(packing.split, states), strict=True)
        if not self._head:
            return map(Encoding, by_clip)
        emissions = self._head(self._last_norm(rows)).float().log_softmax(1)
        return map(Encoding, by_clip, packing.split(emissions))


class _Positions:
    """The wide convolution that tells frames their order."""

    def __init__(self, module: Any) -> None:
        convolution, self._activation = module.conv, module.activation
        # As for an image one pixel high with its channels last, so that nothing is transposed.
        weight = convolution.weight.detach()[:, :, None].to(memory_format=torch.channels_last)
        self._bias, self._groups = convolution.bias.detach(), convolution.groups
        self._padding, self._is_packed = [0, weight.shape[3] // 2], suits_onednn(weight)
        self._weight = weight
        if self._is_packed:
            self._layout = self._padding, [1, 1], [1, 1], self._groups
            typical = [1, len(weight), 1, _TYPICAL_FRAMES]
            self._weight = torch.ops.mkldnn._reorder_convolution_weight(
                weight, *self._layout, typical
            )

    def __call__(self, rows: Tensor, packing: Packing) -> Tensor:
        if self._is_packed:
            return torch.cat([self._convolve(clip[None])[0] for clip in packing.split(rows)])
        # The convolution pads with zeros, as a batch does.
        return packing.pack(self._convolve(packing.pad(rows)))

    def _convolve(self, frames: Tensor) -> Tensor:
        inputs = frames[:, None].permute(0, 3, 1, 2), self._weight, self._bias
        if self._is_packed:
            image = torch.ops.mkldnn._convolution_pointwise(*inputs, *self._layout, "none", [], "")
        else:
            image = functional.conv2d(*inputs, padding=self._padding, groups=self._groups)
        positions: Tensor = self._activation(image[:, :, 0, : frames.shape[1]].mT)
        return positions


def _layer(layer: Any, normalises_first: bool) -> EncoderLayer:
    forward = layer.feed_forward
    return EncoderLayer(
        SelfAttention(layer.attention),
        layer.layer_norm,
        FeedForward(forward.intermediate_dense, forward.intermediate_act_fn, forward.output_dense),
        layer.final_layer_norm,
        normalises_first,
        getattr(layer, "adapter_layer", None),
    )
