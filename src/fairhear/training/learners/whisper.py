"""Fine-tuning Whisper, on windows cut to the speech. Padding to 30 seconds is most of its cost."""

from typing import Any, cast

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, gelu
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
        states = self.network.model.decoder(
            input_ids=given, encoder_hidden_states=self._encoded(batch), use_cache=False
        ).last_hidden_state
        counted = leading(batch.target_lengths - 1, given.shape[1])
        counted[:, : len(self._prompt) - 1] = False
        # Scoring the whole vocabulary is costly, so the prompt and the padding are spared it.
        logits = self.network.proj_out(states[counted]).float()
        losses = cross_entropy(logits, wanted[counted], reduction="none")
        return losses.new_zeros(counted.shape).masked_scatter(counted, losses).sum(1)

    def _encoded(self, batch: Batch) -> Tensor:
        encoder, present = self.network.model.encoder, batch.present[..., None]
        # Padding is silence, which Whisper's features floor at a level of each clip's own.
        silence = batch.features.where(present, torch.inf).amin((1, 2), keepdim=True)
        positions = encoder.embed_positions.weight
        energies = batch.features.where(present, silence)[:, : 2 * len(positions)]
        states: Tensor = gelu(encoder.conv2(gelu(encoder.conv1(energies.mT)))).mT
        states = (states + positions[: states.shape[1]]).contiguous()
        if self.cohort_input:
            states = self.cohort_input(states, batch.cohorts)
        for layer in encoder.layers:
            states = layer(states, None)
        return cast(Tensor, encoder.layer_norm(states))

    def _record(self) -> dict[str, Any]:
        return {"cut_windows": bool(self._recipe.cut_windows)}
