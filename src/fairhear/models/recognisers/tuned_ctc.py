"""The upper layers of a CTC model, which run alone on the cached states of its frozen layers."""

import copy
import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from fairhear.audio.signal import Samples
from fairhear.errors import InputError
from fairhear.models.cohort_input import CohortInput
from fairhear.models.protocols import UNKNOWN, Heard
from fairhear.models.recognisers.ctc import CtcRecogniser
from fairhear.models.source import COHORT_WEIGHTS, ModelSource

ARCHITECTURES = (
    *("wav2vec2", "hubert", "wavlm", "data2vec-audio", "unispeech", "unispeech-sat"),
    *("wav2vec2-bert", "wav2vec2-conformer"),
)


class _Nothing(nn.Module):
    def forward(self, frames: Tensor) -> Tensor:
        return frames.new_zeros(())


class UpperLayers(nn.Module):
    """Shares its weights with `network`: the layers after the first `frozen`, and the head."""

    def __init__(self, network: Any, frozen: int) -> None:
        super().__init__()
        config, whole = network.config, network.base_model.encoder
        # The model's own encoder builds the masks and positions that its layers expect.
        encoder = copy.copy(whole)
        encoder._modules = dict(whole._modules)
        encoder.layers, encoder.dropout = whole.layers[frozen:], nn.Identity()
        if hasattr(whole, "pos_conv_embed"):
            encoder.pos_conv_embed = _Nothing()
            normalises_last = getattr(config, "do_stable_layer_norm", False)
            if not normalises_last and config.model_type != "wav2vec2-conformer":
                encoder.layer_norm = nn.Identity()
        self.encoder, self.head = encoder, network.lm_head
        if config.model_type == "wavlm":
            # Every layer uses the relative positions that only the first one holds.
            attention = encoder.layers[0].attention
            attention.compute_bias = whole.layers[0].attention.compute_bias
            # Held here too, so that they move to the device with these layers.
            self.positions = whole.layers[0].attention.rel_attn_embed

    def forward(self, states: Tensor, present: Tensor | None = None) -> Tensor:
        """Logits. `present` marks the frames that are not padding."""
        # The encoder zeroes the padding in place.
        encoded = self.encoder(states.clone(), attention_mask=present).last_hidden_state
        logits: Tensor = self.head(encoded)
        return logits


class TunedRecogniser(CtcRecogniser):
    """A CTC model from `fairhear train`."""

    def __init__(self, source: ModelSource, device: torch.device, language: str) -> None:
        super().__init__(source, device, language)
        self._device = device
        self._upper = UpperLayers(self._network, source.frozen_layers)
        # Threads share the network, and each has a speaker of its own.
        self._speaker = threading.local()
        if source.cohort is not None:
            self._cohort_input = _load_cohort_input(source, self._network).to(device).eval()
            self._upper.encoder.layers[0].register_forward_pre_hook(self._add_cohort)

    def hear(self, samples: Samples, cohort: int = UNKNOWN) -> Heard:
        self._speaker.cohort = cohort
        return super().hear(samples)

    @torch.inference_mode()
    def hear_states(self, states: NDArray[np.float32], cohort: int) -> Heard:
        self._speaker.cohort = cohort
        return self._read(self._upper(torch.from_numpy(states).to(self._device)[None]), [])

    def _add_cohort(self, _: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        cohort = torch.tensor([self._speaker.cohort], device=self._device)
        return self._cohort_input(inputs[0], cohort), *inputs[1:]


def _load_cohort_input(source: ModelSource, network: Any) -> CohortInput:
    module = CohortInput(network.config.hidden_size)
    try:
        module.load_state_dict(load_file(Path(source.name, COHORT_WEIGHTS)))
    except (OSError, RuntimeError, SafetensorError):
        raise InputError(
            f"{source.name} has no usable {COHORT_WEIGHTS}. "
            "Give the whole folder from fairhear train."
        ) from None
    return module
