"""Whisper's encoder, from samples to states, for several clips at once."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoFeatureExtractor, WhisperForConditionalGeneration
from transformers.activations import GELUActivation

from fairhear.audio.batches import Batching
from fairhear.audio.signal import Samples
from fairhear.models.backend import load_cohort_input, load_network, load_part, padded_samples
from fairhear.models.dense import Dense, spans
from fairhear.models.encoders.packed import (
    EncoderLayer,
    FeedForward,
    Packing,
    SelfAttention,
    groups,
)
from fairhear.models.protocols import Encoder, Encoding, Window
from fairhear.models.recognisers.whisper_window import cut_frames
from fairhear.models.source import Model

_GELU = GELUActivation()
_SAMPLES_A_STATE = 320
_ON_A_GPU = Batching(clips=128, seconds=1920)
# Weights times clips. Ctrl-C waits for a batch, so a larger model takes fewer at once.
_WORK_ON_A_CPU = 640e6


class WhisperEncoder(Encoder):
    def __init__(self, model: Model, network: Any = None) -> None:
        network = network or load_network(WhisperForConditionalGeneration, model)
        encoder, source = network.model.encoder, model.source
        self._device, self._dtype = network.device, network.dtype
        self._mel = _LogMel(load_part(AutoFeatureExtractor, source), self._device)
        self.rate: int = self._mel.rate
        self._convolutions = [
            (Dense.of_convolution(each), each.stride[0]) for each in (encoder.conv1, encoder.conv2)
        ]
        self._positions, self._norm = encoder.embed_positions.weight.detach(), encoder.layer_norm
        self._layers = [_layer(layer) for layer in encoder.layers]
        self._depth = model.deepest_layer
        self._cuts_windows = bool(getattr(network.config, "fairhear", {}).get("cut_windows"))
        self._cohort_input = load_cohort_input(model, network.config.d_model)
        self.batching = _ON_A_GPU
        if self._device.type == "cpu":
            weights = sum(each.numel() for each in encoder.parameters())
            self.batching = Batching(min(max(int(_WORK_ON_A_CPU / weights), 4), 32), seconds=480)

    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        return (encoding for encoding, _ in self.run(batch, self._depth))

    @torch.inference_mode()
    def run(
        self, batch: Sequence[Window], depth: int | None = None
    ) -> Iterator[tuple[Encoding, Tensor]]:
        """With each clip's states, the last ones of its whole window, which a decoder reads."""
        for group in groups(batch, [self._length(window) for window in batch], self._device):
            packing = Packing([self._length(window) for window in group], self._device)
            rows = self._embed(group, packing)
            states = [_of_clips(rows, group, packing)]
            for place, layer in enumerate(self._layers[:depth], 1):
                rows = layer(rows, packing)
                if place == len(self._layers):
                    rows = self._norm(rows)
                states.append(_of_clips(rows, group, packing))
            yield from zip(
                map(Encoding, zip(*states, strict=True)), packing.split(rows), strict=True
            )

    def _length(self, window: Window) -> int:
        whole = len(self._positions)
        return min(whole, cut_frames(len(window.samples)) // 2) if self._cuts_windows else whole

    def _embed(self, group: Sequence[Window], packing: Packing) -> Tensor:
        longest = max(packing.lengths)
        frames = self._mel([window.samples for window in group], 2 * longest).to(self._dtype)
        for convolution, stride in self._convolutions:
            # The frames past a shorter window's end must be the zeros that it would have alone.
            if packing.present is not None:
                frames = frames * packing.present.repeat_interleave(2, dim=1)[..., None]
            rows = spans(functional.pad(frames, (0, 0, 1, 1)), 3, stride)
            frames = convolution.then(_GELU, rows)
        frames += self._positions[:longest]
        if self._cohort_input:
            cohorts = torch.tensor([window.cohort for window in group], device=self._device)
            frames = self._cohort_input(frames, cohorts)
        return packing.pack(frames)


def _layer(layer: Any) -> EncoderLayer:
    return EncoderLayer(
        SelfAttention(layer.self_attn),
        layer.self_attn_layer_norm,
        FeedForward(layer.fc1, layer.activation_fn, layer.fc2),
        layer.final_layer_norm,
    )


def _of_clips(rows: Tensor, group: Sequence[Window], packing: Packing) -> Sequence[Tensor]:
    """Only a clip's own frames describe it. They are copied, so that the padding's are freed."""
    own = [
        whole[: math.ceil(len(window.samples) / _SAMPLES_A_STATE)]
        for window, whole in zip(group, packing.split(rows), strict=True)
    ]
    return Packing([len(each) for each in own], rows.device).split(torch.cat(own))


class _LogMel:
    """The feature extractor's values, on the device, without transforming the silence it adds."""

    def __init__(self, extractor: Any, device: torch.device) -> None:
        self.rate: int = extractor.sampling_rate
        self._span, self._hop, self._whole = (
            extractor.n_fft,
            extractor.hop_length,
            extractor.n_samples,
        )
        self._filters = torch.tensor(extractor.mel_filters, dtype=torch.float32, device=device)
        self._window = torch.hann_window(self._span, device=device)

    def __call__(self, clips: Sequence[Samples], frames: int) -> Tensor:
        """Clips by the first `frames` by mel bands."""
        length = min(self._whole, max(map(len, clips)) + 2 * self._span)
        samples = padded_samples(clips, length, self._window.device)
        spectrum = torch.stft(
            samples, self._span, self._hop, window=self._window, return_complex=True
        )
        power = torch.view_as_real(spectrum.mT[:, :-1]).square()
        mel = (power[..., 0] + power[..., 1]) @ self._filters
        levels = functional.pad(mel, (0, 0, 0, frames - mel.shape[1])).clamp_(min=1e-10).log10_()
        return (levels.maximum(levels.amax((1, 2), keepdim=True) - 8) + 4) / 4
