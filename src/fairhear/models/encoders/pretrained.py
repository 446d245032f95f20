"""Hugging Face models that describe audio without transcribing it."""

import torch
from transformers import AutoConfig, AutoModel, AutoModelForAudioXVector

from fairhear.audio.signal import Samples
from fairhear.models.backend import Frontend, load_network, load_part
from fairhear.models.protocols import Heard
from fairhear.models.source import ModelSource


class Encoder:
    """The layers of a speech encoder up to `deepest`."""

    def __init__(self, source: ModelSource, device: torch.device, deepest: int) -> None:
        self._frontend = Frontend(source, device)
        config = load_part(AutoConfig, source)
        # One layer more than is read, because some encoders normalise their last layer's output.
        if not source.is_adapted:
            config.num_hidden_layers = min(deepest + 1, source.layers)
        self._network = load_network(AutoModel, source, device, config=config)
        self.rate = self._frontend.rate

    @torch.inference_mode()
    def hear(self, samples: Samples) -> Heard:
        output = self._network(**self._frontend(samples), output_hidden_states=True)
        return Heard([layer[0] for layer in output.hidden_states])


class XVector:
    """A speaker model. Its one vector for a window is given as a single state."""

    def __init__(self, source: ModelSource, device: torch.device) -> None:
        self._frontend = Frontend(source, device, shortest=0.5)
        self._network = load_network(AutoModelForAudioXVector, source, device)
        self.rate = self._frontend.rate

    @torch.inference_mode()
    def hear(self, samples: Samples) -> Heard:
        embedding = self._network(**self._frontend(samples)).embeddings
        return Heard([torch.nn.functional.normalize(embedding)])
