"""The upper layers of a CTC model, which run alone on the cached states of its frozen layers."""

import copy
from typing import Any

from torch import Tensor, nn

ARCHITECTURES = (
    "wav2vec2",
    "hubert",
    "wavlm",
    "data2vec-audio",
    "unispeech",
    "unispeech-sat",
    "wav2vec2-bert",
    "wav2vec2-conformer",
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
