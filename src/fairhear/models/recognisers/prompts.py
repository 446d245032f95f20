"""How each of transformers' generative recognisers is asked for a transcript, and answers."""

import inspect
from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import numpy as np
from transformers import AutoFeatureExtractor, AutoProcessor, AutoTokenizer

from fairhear.audio.signal import Samples
from fairhear.errors import InputError, first_few
from fairhear.languages import subtags
from fairhear.models.backend import load_part
from fairhear.models.recognisers.whisper_language import UNSTATED
from fairhear.models.source import Model

# The models extra leaves these out: each holds torch or NumPy to its own versions.
_PACKAGES = {"voxtral": "mistral-common", "voxtral_realtime": "mistral-common"}
_PACKAGES |= dict.fromkeys(("granite_speech", "granite_speech_plus", "fun_asr_nano"), "torchaudio")


class Prompter:
    """For an encoder and a decoder, which need only the audio."""

    def __init__(self, model: Model) -> None:
        self._extractor = load_part(AutoFeatureExtractor, model.source)
        self.tokenizer = load_part(AutoTokenizer, model.source)
        self.rate: int = self._extractor.sampling_rate

    def inputs(self, samples: Samples) -> dict[str, Any]:
        """The keywords of `generate`."""
        return dict(self._extractor(samples, sampling_rate=self.rate, return_tensors="pt"))

    def text(self, tokens: list[int]) -> str:
        return str(self.tokenizer.decode(tokens, skip_special_tokens=True))


class _Seamless(Prompter):
    """It translates, so it is asked for the language that is spoken."""

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        settings = model.source.settings_in("generation_config.json")
        known, wanted = sorted(settings.get("text_decoder_lang_to_code_id", ())), model.language
        alike = [code for code in known if subtags(code) in (subtags(wanted), subtags(wanted)[:1])]
        if not alike:
            known.sort(key=lambda code: code[0] != wanted[:1])
            raise InputError(
                f"{model.source.name} does not list the language {wanted!r}. "
                f"Give --language as one of its codes: {first_few(known)}."
            )
        self._language = max(alike, key=len)

    def inputs(self, samples: Samples) -> dict[str, Any]:
        return super().inputs(samples) | {"tgt_lang": self._language}


class _Processor(Prompter):
    """The model's own processor knows its prompt, and takes a language if the model does."""

    def __init__(self, model: Model) -> None:
        self._name = model.source.name
        self._processor = load_part(AutoProcessor, model.source.holder_of("processor_config.json"))
        self.tokenizer = self._processor.tokenizer
        parts = vars(self._processor)
        self.rate = (parts.get("feature_extractor") or parts["audio_processor"]).sampling_rate
        self._request = getattr(self._processor, "apply_transcription_request", self._processor)
        self._language: dict[str, str] = {}
        self._settle_language(model.language)

    def inputs(self, samples: Samples) -> dict[str, Any]:
        options: dict[str, Any] = {"sampling_rate": self.rate}
        if self._request is not self._processor:
            # Only Voxtral's takes these, as it builds a request to Mistral's API.
            options = _taken_by(self._request, model_id=self._name, format="wav", **options)
        options |= self._language
        return dict(self._request(audio=[samples], return_tensors="pt", **options))

    def text(self, tokens: list[int]) -> str:
        # Otherwise some add the language, speakers or times.
        options = _taken_by(self._processor.decode, return_format="transcription_only")
        return str(self._processor.decode([tokens], skip_special_tokens=True, **options)[0])

    def _settle_language(self, language: str) -> None:
        """Some list regions or scripts. Each is tried before the weights are fetched."""
        for code in (language, subtags(language)[0]):
            if code != UNSTATED:
                self._language = _taken_by(self._request, language=code, source_language=code)
            try:
                self.inputs(np.zeros(self.rate, np.float32))
            except (ValueError, TypeError) as error:
                cause = " ".join(str(error).split())[:400]
            else:
                return
        task = f"to transcribe the language {language!r}" if self._language else "to transcribe"
        raise InputError(f"{self._name} cannot be asked {task}: {cause}")


class _Flamingo(_Processor):
    """It answers in a sentence that quotes the speech."""

    def text(self, tokens: list[int]) -> str:
        return str(self._processor.decode([tokens], skip_special_tokens=True, strip_prefix=True)[0])


class _Granite(_Processor):
    def inputs(self, samples: Samples) -> dict[str, Any]:
        # The instruction of IBM's own examples.
        asked = f"{self._processor.audio_token}can you transcribe the speech into a written format?"
        chat = [{"role": "user", "content": asked}]
        prompt = self.tokenizer.apply_chat_template(
            chat, tokenize=False, add_generation_prompt=True
        )
        return dict(self._processor(prompt, samples, return_tensors="pt"))


_PROMPTERS: dict[str, type[Prompter]] = {
    **dict.fromkeys(
        ("moonshine", "speech_to_text", "speecht5", "speech-encoder-decoder"), Prompter
    ),
    **dict.fromkeys(("seamless_m4t", "seamless_m4t_v2"), _Seamless),
    **dict.fromkeys(("granite_speech", "granite_speech_plus"), _Granite),
    "audioflamingo3": _Flamingo,
}


def prompter_for(model: Model, model_type: str) -> Prompter:
    if (package := _PACKAGES.get(model_type)) and not find_spec(package.replace("-", "_")):
        raise InputError(f"{model.source.name} needs {package}. Run: pip install {package}")
    return _PROMPTERS.get(model_type, _Processor)(model)


def _taken_by(function: Callable[..., Any], **options: Any) -> dict[str, Any]:
    names = inspect.signature(function).parameters
    return {name: value for name, value in options.items() if name in names}
