"""Whisper, decoded greedily in the stated language."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from transformers import AutoTokenizer, GenerationConfig, WhisperForConditionalGeneration

from fairhear.audio.signal import Samples
from fairhear.errors import InputError
from fairhear.models.backend import Pretrained, load_network, load_part
from fairhear.models.protocols import Encoder, Encoding, Recogniser, Transcript, Window
from fairhear.models.recognisers.whisper_language import (
    ENGLISH_ONLY_TOKENS,
    UNSTATED,
    language_code,
)
from fairhear.models.source import Model, ModelSource

_FRAME_SECONDS = 0.02


class WhisperEncoder(Pretrained, Encoder):
    def __init__(self, model: Model) -> None:
        super().__init__(model, load_network(WhisperForConditionalGeneration, model))

    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        return (self._encode(window.samples)[0] for window in batch)

    @torch.inference_mode()
    def _encode(self, samples: Samples) -> tuple[Encoding, Any]:
        """Also the whole output, for the decoder."""
        features = self._features(samples).input_features
        output = self._network.model.encoder(features, output_hidden_states=True)
        # Whisper pads every window to 30 seconds; only the clip's own frames describe it.
        frames = math.ceil(len(samples) / self.rate / _FRAME_SECONDS)
        return Encoding([layer[0, :frames] for layer in output.hidden_states]), output


class WhisperRecogniser(WhisperEncoder, Recogniser):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        source, network = model.source, self._network
        self._tokenizer = load_part(AutoTokenizer, source)
        if source.base and (own := source.holder_of("generation_config.json")) is source:
            network.generation_config = load_part(GenerationConfig, own)
        # A limit that a model was validated with, or transformers' 20 tokens, would cut the text.
        network.generation_config.max_length = network.config.max_target_positions
        network.generation_config.max_new_tokens = None
        self._prompt = self._prompt_for(source, language_code(model.language))

    def _prompt_for(self, source: ModelSource, code: str) -> dict[str, str]:
        config, tokens = self._network.generation_config, self._tokenizer.get_vocab()
        if code == UNSTATED:
            return {}
        has_languages = self._network.config.vocab_size != ENGLISH_ONLY_TOKENS
        if not getattr(config, "is_multilingual", has_languages):
            if code == "en":
                return {}
        elif (token := f"<|{code}|>") in (known := getattr(config, "lang_to_id", None) or tokens):
            # Older models list these in their tokenizer alone.
            config.lang_to_id = {token: known[token]}
            if not hasattr(config, "task_to_id"):
                config.task_to_id = {"transcribe": tokens["<|transcribe|>"]}
            if not hasattr(config, "no_timestamps_token_id"):
                config.no_timestamps_token_id = tokens["<|notimestamps|>"]
            return {"language": token, "task": "transcribe"}
        raise InputError(
            f"{source.name} does not list the language {code!r}. "
            "Give --language as one of the model's codes, or use a multilingual Whisper."
        )

    @torch.inference_mode()
    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        for window in batch:
            encoding, encoded = self._encode(window.samples)
            output = self._network.generate(
                encoder_outputs=encoded,
                **self._prompt,
                num_beams=1,
                return_timestamps=False,
                force_unique_generate_call=True,
                return_dict_in_generate=True,
                output_scores=True,
            )
            chosen = torch.cat(output.scores).float().softmax(-1).amax(-1)
            text = self._tokenizer.decode(output.sequences[0].tolist(), skip_special_tokens=True)
            yield Transcript(text.strip(), chosen.cpu().numpy(), encoding)
