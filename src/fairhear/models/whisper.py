"""Whisper, decoded greedily in the stated language."""

import math
from typing import Any

import numpy as np
import torch
from transformers import AutoTokenizer, WhisperForConditionalGeneration

from fairhear.errors import InputError
from fairhear.models.backend import Frontend, first_of_batch, load_network, load_part
from fairhear.models.listener import Heard
from fairhear.models.signal import Samples
from fairhear.models.source import ModelSource

_FRAME_SECONDS = 0.02


class WhisperEncoder:
    def __init__(self, source: ModelSource, device: torch.device) -> None:
        self._frontend = Frontend(source, device)
        self._network = load_network(WhisperForConditionalGeneration, source, device)
        self.rate = self._frontend.rate

    @torch.inference_mode()
    def hear(self, samples: Samples) -> Heard:
        features = self._frontend(samples).input_features
        encoded = self._network.model.encoder(features, output_hidden_states=True)
        # Whisper pads every window to 30 seconds; only the clip's own frames describe it.
        frames = math.ceil(len(samples) / self.rate / _FRAME_SECONDS)
        states = [first_of_batch(layer[:, :frames]) for layer in encoded.hidden_states]
        return self._finish(states, encoded)

    def _finish(self, states: list[Any], encoded: Any) -> Heard:
        return Heard(states)


class WhisperRecogniser(WhisperEncoder):
    def __init__(self, source: ModelSource, device: torch.device, language: str) -> None:
        super().__init__(source, device)
        self._tokenizer = load_part(AutoTokenizer, source)
        self._prompt = self._prompt_for(source, language.replace("_", "-").split("-")[0].lower())

    def _prompt_for(self, source: ModelSource, code: str) -> dict[str, str]:
        config = self._network.generation_config
        known = getattr(config, "lang_to_id", None)
        if known and f"<|{code}|>" in known:
            # Left to detect the language, Whisper translates accented speech.
            return {"language": code, "task": "transcribe"}
        if code == "en" and getattr(config, "is_multilingual", None) is False:
            return {}
        raise InputError(
            f"The generation_config.json of {source.name} does not list the language {code!r}. "
            "Give --language as one of the model's codes, or use a multilingual Whisper."
        )

    def _finish(self, states: list[Any], encoded: Any) -> Heard:
        output = self._network.generate(
            encoder_outputs=encoded,
            **self._prompt,
            num_beams=1,
            return_timestamps=False,
            force_unique_generate_call=True,
            return_dict_in_generate=True,
            output_scores=True,
        )
        chosen = [step[0].softmax(-1).max().item() for step in output.scores]
        text = self._tokenizer.decode(output.sequences[0], skip_special_tokens=True)
        return Heard(states, text.strip(), np.array(chosen, np.float32))
