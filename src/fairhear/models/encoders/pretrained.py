"""Hugging Face models that describe audio without transcribing it."""

from collections.abc import Iterator, Sequence

import torch
from transformers import AutoConfig, AutoModel, AutoModelForAudioXVector

from fairhear.models.backend import Frontend, load_network, load_part
from fairhear.models.protocols import Encoder, Encoding, Window
from fairhear.models.source import Model


class SpeechEncoder(Encoder):
    def __init__(self, model: Model) -> None:
        self._frontend = Frontend(model)
        config = load_part(AutoConfig, model.source)
        # One layer more than is read, because some encoders normalise their last layer's output.
        if model.deepest_layer is not None and not model.source.is_adapted:
            config.num_hidden_layers = min(model.deepest_layer + 1, model.source.layers)
        self._network = load_network(AutoModel, model, config=config)
        self.rate = self._frontend.rate

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        for window in batch:
            output = self._network(**self._frontend(window.samples), output_hidden_states=True)
            yield Encoding([layer[0] for layer in output.hidden_states])


class XVector(Encoder):
    """A speaker model. Its one vector for a window is given as a single state."""

    def __init__(self, model: Model) -> None:
        self._frontend = Frontend(model, shortest=0.5)
        self._network = load_network(AutoModelForAudioXVector, model)
        self.rate = self._frontend.rate

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        for window in batch:
            embedding = self._network(**self._frontend(window.samples)).embeddings
            yield Encoding([torch.nn.functional.normalize(embedding)])
