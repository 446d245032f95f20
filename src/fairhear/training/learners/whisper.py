"""Fine-tuning Whisper without most of its padding to 30 seconds, which is most of its cost."""

import math
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, gelu, pad
from transformers import WhisperForConditionalGeneration

from fairhear.audio.signal import Samples
from fairhear.models.backend import load_network
from fairhear.models.mel import Features
from fairhear.models.recognisers.whisper_language import language_code
from fairhear.models.recognisers.whisper_prompt import prompt_for
from fairhear.models.recognisers.whisper_window import cut_frames
from fairhear.models.source import Model
from fairhear.training.learners.base import Batch, leading
from fairhear.training.learners.sequence import SequenceLearner
from fairhear.training.recipe import Recipe

# So many frames of the padding stand for all of it, each with the attention due to its stretch.
_PADDING_FRAMES = 48
# Mel frames after which the convolutions see only silence.
_CLEARANCE = 8


class WhisperLearner(SequenceLearner):
    def __init__(self, recipe: Recipe, texts: list[str], device: torch.device) -> None:
        super().__init__(recipe, device)
        network = self.network
        code, name = language_code(recipe.language), self._base.source.name
        self._prompt = prompt_for(network, self._tokenizer.get_vocab(), code, name).tokens
        # So that the tuned model is run in the language that it was tuned in.
        if getattr(network.generation_config, "lang_to_id", None):
            network.generation_config.update(
                allow_custom_entries=True, language=code, task="transcribe"
            )
        encoder, decoder = network.model.encoder, network.model.decoder
        for layer in (*encoder.layers, *decoder.layers):
            layer.dropout = recipe.dropout
        decoder.layerdrop = 0
        # The embeddings stay: a small corpus has few of the tokens, and would crowd out the rest.
        parts = [encoder.conv1, encoder.conv2, encoder.layers, encoder.layer_norm]
        self._tune(network, [*parts, decoder.layers, decoder.layer_norm], network.config.d_model)

    @staticmethod
    def load(model: Model) -> Any:
        return load_network(WhisperForConditionalGeneration, model)

    @staticmethod
    def mels(extractor: Any, samples: Samples) -> Features:
        length = cut_frames(len(samples)) * extractor.hop_length
        found = extractor(samples, sampling_rate=extractor.sampling_rate, max_length=length)
        energies: Features = found.input_features[0].T
        return energies

    def tokens(self, text: str) -> list[int]:
        words = self._tokenizer.encode(f" {text}".rstrip(), add_special_tokens=False)
        return [*self._prompt, *words, self._tokenizer.eos_token_id]

    def fits(self, features: Features, target: list[int]) -> bool:
        return bool(len(target) <= self.network.config.max_target_positions)

    def forward(self, batch: Batch) -> Tensor:
        given, wanted = batch.targets[:, :-1], batch.targets[:, 1:]
        states = self._decoded(given, *self._encoded(batch))
        counted = leading(batch.target_lengths - 1, given.shape[1])
        counted[:, : len(self._prompt) - 1] = False
        # Scoring the whole vocabulary is costly, so the prompt and the padding are spared it.
        logits = self.network.proj_out(states[counted]).float()
        losses = cross_entropy(logits, wanted[counted], reduction="none")
        return losses.new_zeros(counted.shape).masked_scatter(counted, losses).sum(1)

    def _encoded(self, batch: Batch) -> tuple[Tensor, Tensor | None]:
        """With what is added to the attention that each frame gets."""
        encoder, is_cut = self.network.model.encoder, self._recipe.cut_windows
        positions = encoder.embed_positions.weight
        energies = _ending_in_silence(batch, 0 if is_cut else _CLEARANCE)[:, : 2 * len(positions)]
        states: Tensor = gelu(encoder.conv2(gelu(encoder.conv1(energies.mT)))).mT
        bias = None
        if is_cut or states.shape[1] == len(positions):
            states = states + positions[: states.shape[1]]
        else:
            states, bias = _with_thinned_padding(states[:, :-1], positions)
        states = states.contiguous()
        if self.cohort_input:
            states = self.cohort_input(states, batch.cohorts)
        for layer in encoder.layers:
            states = layer(states, bias)
        return encoder.layer_norm(states), bias

    def _decoded(self, tokens: Tensor, encoded: Tensor, bias: Tensor | None) -> Tensor:
        """The decoder's own `forward` takes no mask for the encoder's frames."""
        decoder, length = self.network.model.decoder, tokens.shape[1]
        states = decoder.embed_tokens(tokens) + decoder.embed_positions.weight[:length]
        ahead = states.new_full((length, length), -torch.inf).triu(1)[None, None]
        for layer in decoder.layers:
            states = layer(states, ahead, encoded, encoder_attention_mask=bias, use_cache=False)
        return cast(Tensor, decoder.layer_norm(states))

    def _record(self) -> dict[str, Any]:
        return {"cut_windows": bool(self._recipe.cut_windows)}


def _ending_in_silence(batch: Batch, more: int) -> Tensor:
    """Whisper's features floor silence at a level of each clip's own."""
    features = pad(batch.features, (0, 0, 0, more))
    present = leading(batch.lengths, features.shape[1])[..., None]
    return features.where(present, features.where(present, torch.inf).amin((1, 2), keepdim=True))


def _with_thinned_padding(states: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
    """The last of `states` is silence. Frames of the padding differ only in their positions."""
    length, device = states.shape[1], states.device
    count = min(_PADDING_FRAMES, len(positions) - length)
    stretch = (len(positions) - length) / count
    drawn = (length + stretch * (torch.arange(count) + torch.rand(count))).long()
    places = torch.cat([torch.arange(length), drawn.clamp(max=len(positions) - 1)]).to(device)
    bias = torch.where(places < length, 0.0, math.log(stretch))
    return states[:, places.clamp(max=length - 1)] + positions[places], bias[None, None, None]
