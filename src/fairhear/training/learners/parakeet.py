"""Fine-tuning the encoder of a Parakeet transducer, with or without durations."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from transformers.loss.loss_tdt import tdt_loss

from fairhear.audio.signal import Samples
from fairhear.models.mel import Features
from fairhear.models.recognisers.parakeet import load_parakeet
from fairhear.models.source import Model
from fairhear.training.learners.base import Batch
from fairhear.training.learners.sequence import SequenceLearner
from fairhear.training.recipe import Recipe
from fairhear.training.transducer_loss import transducer_loss


class ParakeetLearner(SequenceLearner):
    """The decoder and the joint stay, and with them the words of its other languages."""

    def __init__(self, recipe: Recipe, texts: list[str], device: torch.device) -> None:
        super().__init__(recipe, device)
        encoder = self.network.encoder
        encoder.layerdrop, encoder.dropout, encoder.dropout_positions = 0, recipe.dropout, 0
        for module in encoder.layers.modules():
            for name in ("attention_dropout", "activation_dropout"):
                if hasattr(module, name):
                    setattr(module, name, recipe.dropout)
        self._tune(self.network, [encoder.layers], encoder.config.hidden_size)

    @staticmethod
    def load(model: Model) -> Any:
        return load_parakeet(model)

    @staticmethod
    def mels(extractor: Any, samples: Samples) -> Features:
        found = extractor(samples, sampling_rate=extractor.sampling_rate, return_tensors="pt")
        energies: Features = found.input_features[0, : int(found.attention_mask.sum())].numpy()
        return energies

    def tokens(self, text: str) -> list[int] | None:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False)
        return None if self._tokenizer.unk_token_id in tokens else tokens

    def fits(self, features: Features, target: list[int]) -> bool:
        # The spread that its features are divided by needs two frames.
        return len(features) > 1

    def forward(self, batch: Batch) -> Tensor:
        network, config = self.network, self.network.config
        targets, counts, blank = batch.targets, batch.target_lengths, config.blank_token_id

        def add_cohort(_: nn.Module, inputs: tuple[Tensor]) -> Tensor | None:
            return self.cohort_input(inputs[0], batch.cohorts) if self.cohort_input else None

        with network.encoder.layers[0].register_forward_pre_hook(add_cohort):
            encoded = network.get_audio_features(batch.features, batch.present)
        with torch.no_grad():
            predicted = network.decoder(pad(targets, (1, 0), value=blank))
        logits = network.joint(
            encoder_hidden_states=encoded.pooler_output[:, :, None],
            decoder_hidden_states=predicted[:, None],
        )
        lengths = encoded.attention_mask.sum(1)
        with torch.autocast(targets.device.type, enabled=False):
            if not (durations := getattr(config, "durations", None)):
                return transducer_loss(logits, targets, lengths, counts, blank)
            scores = logits[..., : config.vocab_size], logits[..., config.vocab_size :]
            return tdt_loss(*scores, targets, lengths, counts, blank, durations, reduction="none")
