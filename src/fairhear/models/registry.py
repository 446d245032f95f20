"""The families of models that fairhear runs, and what each can do."""

import re
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

RNNT, ROUTED = "fairhear-rnnt", "fairhear-routed"
GENERATIVE = """
    audioflamingo3 canary cohere_asr cohere_asr_v2 fun_asr_nano glmasr granite_speech
    granite_speech_plus kyutai_speech_to_text moonshine moonshine_streaming moss_transcribe_diarize
    nemo_speechlm nemotron3_5_asr nemotron_asr_streaming omniasr qwen3_asr seamless_m4t
    seamless_m4t_v2 speech-encoder-decoder speech_to_text speecht5 vibevoice_asr voxtral
    voxtral_realtime
""".split()  # noqa: SIM905


@dataclass(frozen=True, kw_only=True)
class Family:
    """Code is given as `module:name`, so that torch is not imported until a model runs."""

    model_type: str = ".*"
    architecture: str = ".*"
    """Patterns for the config.json of its models."""
    names: str | None = None
    revision_of: str = ""
    """Without a config.json: a pattern for their names, and a function from name to revision."""
    recogniser: str = ""
    encoder: str = ""
    """Each makes, from a `Model`, what `protocols` describes. Empty if the family cannot."""
    has_emissions: bool = False
    """Its encodings have a CTC model's, against which a transcript can be aligned."""
    describes_speakers: bool = False
    """Its states are unit vectors for a voice, and not frames."""
    is_routed: bool = False
    """It is two recognisers and a router, each run and cached by itself."""
    takes_language: bool = False
    own_language: str = ""
    """A function that finds the language that a model's files ask for."""
    uses_torch: bool = True
    is_float32_only: bool = False
    is_remote: bool = False
    """Only this machine calls it: a cluster would add no speed, but need the key."""

    @property
    def takes_precision(self) -> bool:
        return self.uses_torch and not self.is_float32_only


# The first that matches a model is its family.
FAMILIES = {
    "ge2e": Family(
        names="ge2e",
        revision_of="model_files:ge2e_revision",
        encoder="encoders.ge2e:Ge2e",
        describes_speakers=True,
        is_float32_only=True,
    ),
    "routed": Family(
        model_type=ROUTED,
        recogniser="routed:Routed",
        is_routed=True,
        own_language="routed:own_language",
    ),
    "whisper": Family(
        model_type="whisper",
        recogniser="recognisers.whisper:WhisperRecogniser",
        encoder="recognisers.whisper_encoder:WhisperEncoder",
        takes_language=True,
        own_language="recognisers.whisper_language:own_language",
    ),
    "rnnt": Family(
        model_type=RNNT,
        recogniser="recognisers.rnnt:TransducerRecogniser",
        encoder="recognisers.rnnt:TransducerRecogniser",
        is_float32_only=True,
    ),
    "parakeet": Family(
        model_type="parakeet_(tdt|rnnt)",
        recogniser="recognisers.parakeet:ParakeetTransducer",
        encoder="recognisers.parakeet:ParakeetTransducer",
    ),
    "parakeet-ctc": Family(
        model_type="parakeet_ctc",
        recogniser="recognisers.parakeet:ParakeetCtc",
        encoder="recognisers.parakeet:ParakeetCtc",
        has_emissions=True,
    ),
    "ctc": Family(
        architecture=".*ForCTC",
        recogniser="recognisers.ctc:CtcRecogniser",
        encoder="recognisers.ctc:ctc_encoder",
        has_emissions=True,
    ),
    "generative": Family(
        model_type="|".join(GENERATIVE),
        # Some share their type with a model that speaks, or that aligns.
        architecture="(?!.*(ToSpeech|Classification|ForText)).*",
        recogniser="recognisers.generative:GenerativeRecogniser",
        takes_language=True,
    ),
    "xvector": Family(
        architecture=".*ForXVector", encoder="encoders.pretrained:XVector", describes_speakers=True
    ),
    "encoder": Family(encoder="encoders.pretrained:speech_encoder"),
    # No model's files lead past the encoder. Only an option can name these.
    "function": Family(recogniser="external.function:FunctionRecogniser", uses_torch=False),
    "server": Family(
        recogniser="external.server:ServerRecogniser",
        takes_language=True,
        uses_torch=False,
        is_remote=True,
    ),
}


def family_of_name(name: str) -> str | None:
    named = (key for key, each in FAMILIES.items() if each.names and re.fullmatch(each.names, name))
    return next(named, None)


def family_of_config(config: dict[str, Any]) -> str:
    return next(
        key
        for key, each in FAMILIES.items()
        if not each.names
        and re.fullmatch(each.model_type, str(config.get("model_type")))
        and re.fullmatch(each.architecture, (config.get("architectures") or [""])[0])
    )


def imported(code: str) -> Any:
    return resolve_name(f"fairhear.models.{code}")
