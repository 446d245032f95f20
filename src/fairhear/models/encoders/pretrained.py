"""Hugging Face models that describe audio without transcribing it."""

from collections.abc import Iterator, Sequence

import torch
from transformers import AutoConfig, AutoModel, AutoModelForAudioXVector

from fairhear.models.backend import Pretrained, load_network, load_part
from fairhear.models.encoders.wav2vec2 import Wav2Vec2Encoder, is_wav2vec2
from fairhear.models.protocols import Encoder, Encoding, Window
from fairhear.models.source import Model


def speech_encoder(model: Model) -> Encoder:
    config = load_part(AutoConfig, model.source)
    # One layer more than is read, because some encoders normalise their last layer's output.
    if model.deepest_layer is not None and not model.source.is_adapted:
        config.num_hidden_layers = min(model.deepest_layer + 1, model.source.layers)
    network = load_network(AutoModel, model, config=config)
    return Wav2Vec2Encoder(model, network) if is_wav2vec2(config) else _AnyEncoder(model, network)


class _AnyEncoder(Pretrained, Encoder):
    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        for window in batch:
            output = self._network(**self._features(window.samples), output_hidden_states=True)
            yield Encoding([layer[0] for layer in output.hidden_states])


class XVector(Pretrained, Encoder):
    """A speaker model. Its one vector for a window is given as a single state."""

    def __init__(self, model: Model) -> None:
        super().__init__(model, load_network(AutoModelForAudioXVector, model), shortest=0.5)

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        for window in batch:
            embedding = self._network(**self._features(window.samples)).embeddings
            yield Encoding([torch.nn.functional.normalize(embedding)])
