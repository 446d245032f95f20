"""NVIDIA's Parakeet, with a TDT, RNN-T or CTC head, decoded greedily."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from fairhear.audio.batches import Batching
from fairhear.audio.signal import LONGEST_WINDOW
from fairhear.models.backend import Pretrained, load_cohort_input, load_network, load_part
from fairhear.models.encoders.fast_conformer import FastConformer
from fairhear.models.protocols import Encoder, Encoding, Recogniser, Transcript, Window
from fairhear.models.recognisers.ctc import CtcVocabulary
from fairhear.models.recognisers.parakeet_decoder import GreedyDecoder
from fairhear.models.source import Model

# A second has only 12 frames, and each pass reads all the weights from memory.
_ON_CPU, _ON_GPU = Batching(clips=64, seconds=100), Batching(clips=256, seconds=1500)
_LOADERS = {
    "parakeet_tdt": "ParakeetForTDT",
    "parakeet_rnnt": "ParakeetForRNNT",
    "parakeet_ctc": "ParakeetForCTC",
}


def load_parakeet(model: Model) -> Any:
    """The network as transformers has it, with any adapter merged in."""
    kind = model.source.settings_in("config.json")["model_type"]
    return load_network(getattr(transformers, _LOADERS[kind]), model)


class _Parakeet(Pretrained):
    @torch.no_grad()
    def __init__(self, model: Model) -> None:
        network = load_parakeet(model)
        extractor = load_part(transformers.AutoFeatureExtractor, model.source)
        longest = round(LONGEST_WINDOW * extractor.sampling_rate / extractor.hop_length)
        parts = {"encoder": FastConformer(network.encoder, longest), "head": self._head(network)}
        if cohort_input := load_cohort_input(model, network.encoder.config.hidden_size):
            parts["cohort"] = cohort_input
        super().__init__(model, nn.ModuleDict(parts))
        self.batching = _ON_CPU if self._device.type == "cpu" else _ON_GPU

    def _head(self, network: Any) -> nn.Module:
        raise NotImplementedError

    def _encode(self, batch: Sequence[Window]) -> tuple[list[Tensor], list[int]]:
        inputs = [self._features(window.samples) for window in batch]
        features = [each.input_features[each.attention_mask] for each in inputs]
        frames, lengths = self._network.encoder.subsample(features)
        if "cohort" in self._network:
            cohorts = torch.from_numpy(np.repeat([window.cohort for window in batch], lengths))
            frames = self._network.cohort(frames[:, None], cohorts.to(frames.device))[:, 0]
        return self._network.encoder(frames, lengths), lengths


class ParakeetTransducer(_Parakeet, Recogniser, Encoder):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._tokenizer = load_part(transformers.AutoTokenizer, model.source)

    def _head(self, network: Any) -> nn.Module:
        self._subsampling = network.config.encoder_config.subsampling_factor
        return GreedyDecoder(network)

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        return map(Encoding, _by_window(*self._encode(batch)))

    @torch.inference_mode()
    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        states, lengths = self._encode(batch)
        # transformers limits the steps by its frames, with a masked one at the end.
        hop = self._extractor.hop_length * self._subsampling
        room = [max(len(window.samples), self._fewest_samples) // hop + 1 for window in batch]
        hypotheses = self._network.head(states[-1], lengths, room)
        for found, own in zip(hypotheses, _by_window(states, lengths), strict=True):
            text = self._tokenizer.decode(
                found.tokens, skip_special_tokens=True, group_tokens=False
            )
            yield Transcript(text.strip(), found.probabilities, Encoding(own))


class ParakeetCtc(_Parakeet, Recogniser, Encoder):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._vocabulary = CtcVocabulary(model)

    def _head(self, network: Any) -> nn.Module:
        head: nn.Module = network.ctc_head
        return head

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        states, lengths = self._encode(batch)
        emissions = self._network.head(states[-1][None])[0].float().log_softmax(-1)
        return map(Encoding, _by_window(states, lengths), emissions.split(lengths))

    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        return map(self._vocabulary.transcript, self.encode(batch))


def _by_window(states: list[Tensor], lengths: list[int]) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(torch.split(layer, lengths) for layer in states), strict=True)
