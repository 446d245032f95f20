"""Hugging Face CTC recognisers, decoded greedily."""

import json
import threading
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoConfig, AutoModelForCTC, AutoTokenizer

from fairhear.errors import InputError, first_few
from fairhear.models.backend import Pretrained, load_cohort_input, load_network, load_part
from fairhear.models.devices import pick_device
from fairhear.models.encoders.pretrained import speech_encoder
from fairhear.models.encoders.wav2vec2 import Wav2Vec2Encoder, is_wav2vec2
from fairhear.models.protocols import Encoder, Encoding, Recogniser, Transcript, Window
from fairhear.models.recognisers.upper_layers import UpperLayers
from fairhear.models.source import Model, ModelSource


class CtcVocabulary:
    """A CTC model's tokens, without its weights."""

    def __init__(self, model: Model) -> None:
        self.tokenizer = load_part(AutoTokenizer, model.source)
        self.adapter = _choose_adapter(self.tokenizer, model.source, model.language)
        # The config's is the one that the loss used. A tokenizer may pad with another token.
        config = load_part(AutoConfig, model.source)
        blanks = getattr(config, "blank_token_id", None), config.pad_token_id
        self.blank: int = next((n for n in blanks if n is not None), self.tokenizer.pad_token_id)
        special = set(self.tokenizer.all_special_tokens)
        letters = "".join(token for token in self.tokenizer.get_vocab() if token not in special)
        self._upper_case = letters.isupper()

    def encode(self, words: str) -> list[int] | None:
        """The tokens of lower-case words, or None if the model cannot spell them."""
        text = words.upper() if self._upper_case else words
        tokens: list[int] = self.tokenizer(text, add_special_tokens=False)["input_ids"]
        return None if self.tokenizer.unk_token_id in tokens else tokens

    def decode(self, path: list[int]) -> str:
        # Merged here, because only some tokenizers know that they serve a CTC model.
        tokens = [token for token, _ in groupby(path) if token != self.blank]
        return str(self.tokenizer.decode(tokens, group_tokens=False)).strip()

    def transcript(self, encoding: Encoding) -> Transcript:
        assert encoding.emissions is not None
        scores, best = (each.cpu() for each in encoding.emissions.max(dim=1))
        confidences = scores[best != self.blank].exp().numpy()
        return Transcript(self.decode(best.tolist()), confidences, encoding)

    def names(self, tokens: list[int]) -> list[str]:
        return list(self.tokenizer.convert_ids_to_tokens(tokens))

    def save(self, folder: Path) -> None:
        """Of a multilingual model, only the language in use."""
        tokenizer = self.tokenizer
        if self.adapter:
            (folder / "vocab.json").write_text(json.dumps(tokenizer.vocab[self.adapter]))
            tokenizer = type(tokenizer)(folder / "vocab.json", **tokenizer.special_tokens_map)
        tokenizer.save_pretrained(folder)


def load_ctc(model: Model, vocabulary: CtcVocabulary, **options: Any) -> Any:
    source, network = model.source, load_network(AutoModelForCTC, model, **options)
    # A language's weights would replace those that a PEFT adapter has changed.
    if vocabulary.adapter and source.is_adapted:
        raise InputError(
            f"{source.name} is a PEFT adapter on a model with weights for each language. "
            "Merge it with PEFT's merge_and_unload(), and save it with one language's vocabulary."
        )
    if vocabulary.adapter:
        try:
            network.load_adapter(vocabulary.adapter, revision=source.revision)
        except (OSError, ValueError):
            raise InputError(
                f"{source.name} lists the language {vocabulary.adapter!r}, but has no usable "
                f"adapter.{vocabulary.adapter}.safetensors. Add that file, or change --language."
            ) from None
    return network.to(pick_device(model.device)).eval()


class CtcRecogniser(Recogniser, Encoder):
    def __init__(self, model: Model) -> None:
        self._vocabulary = CtcVocabulary(model)
        network = load_ctc(model, self._vocabulary)
        self._encoder: Wav2Vec2Encoder | _AnyCtc
        if is_wav2vec2(network.config):
            self._encoder = Wav2Vec2Encoder(model, network.base_model, network.lm_head)
        else:
            self._encoder = _AnyCtc(model, network)
        self.rate, self.batching = self._encoder.rate, self._encoder.batching

    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        return self._encoder.encode(batch)

    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        return map(self._vocabulary.transcript, self.encode(batch))

    def transcribe_states(self, states: NDArray[np.float32], cohort: int) -> Transcript:
        """For a model from `fairhear train`, given what leaves its frozen layers."""
        encoding = self._encoder.encode_states(torch.from_numpy(states), cohort)
        return self._vocabulary.transcript(encoding)


class _AnyCtc(Pretrained, Encoder):
    """transformers' own forward pass, on one window at a time, since padding may change it."""

    def __init__(self, model: Model, network: Any) -> None:
        super().__init__(model, network)
        source = model.source
        # Threads share the network, and each has a speaker of its own.
        self._speaker = threading.local()
        if source.frozen_from:
            self._upper = UpperLayers(network, source.frozen_layers)
        if source.cohort is not None:
            first_tuned = network.base_model.encoder.layers[source.frozen_layers]
            cohort_input = load_cohort_input(model, network.config.hidden_size)
            first_tuned.register_forward_pre_hook(partial(self._add_cohort, cohort_input))

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        for window in batch:
            self._speaker.cohort = window.cohort
            output = self._network(**self._features(window.samples), output_hidden_states=True)
            states = [layer[0] for layer in output.hidden_states]
            yield Encoding(states, output.logits[0].float().log_softmax(-1))

    @torch.inference_mode()
    def encode_states(self, states: torch.Tensor, cohort: int) -> Encoding:
        self._speaker.cohort = cohort
        logits = self._upper(states.to(self._device, self._dtype)[None])
        return Encoding([], logits[0].float().log_softmax(-1))

    def _add_cohort(self, cohort_input: Any, _: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        cohort = torch.tensor([self._speaker.cohort], device=inputs[0].device)
        return cohort_input(inputs[0], cohort), *inputs[1:]


def ctc_encoder(model: Model) -> Encoder:
    return speech_encoder(model) if model.source.can_stop_early else CtcRecogniser(model)


def _choose_adapter(tokenizer: Any, source: ModelSource, language: str) -> str | None:
    """MMS models hold a vocabulary for each language, and would otherwise take all for English."""
    if getattr(tokenizer, "target_lang", None) is None:
        return None
    code = "eng" if language == "en" else language
    if code not in tokenizer.vocab:
        known = sorted(tokenizer.vocab, key=lambda name: (name[0] != code[:1], name))
        raise InputError(
            f"{source.name} has no adapter for {language!r}. "
            f"Give --language as one of its codes: {first_few(known)}."
        )
    tokenizer.set_target_lang(code)
    return code
