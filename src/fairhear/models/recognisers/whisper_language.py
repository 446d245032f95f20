"""The language that a Whisper model's own files ask for."""

from collections.abc import Callable
from typing import Any

from fairhear.languages import subtags

# ISO 639's "undetermined": the model is left to open its transcript as it was trained to.
UNSTATED = "und"
ENGLISH_ONLY_TOKENS = 51864


def own_language(read: Callable[[str], dict[str, Any]]) -> str:
    """`read` gives the settings in one of the model's files."""
    config, generation = read("config.json"), read("generation_config.json")
    if not generation.get("is_multilingual", config.get("vocab_size") != ENGLISH_ONLY_TOKENS):
        return "en"
    known = generation.get("lang_to_id")
    named = generation.get("language")
    # Older fine-tunes force the language's token instead.
    forced = generation.get("forced_decoder_ids") or config.get("forced_decoder_ids")
    if not named and forced and (first := forced[0][1]) is not None:
        if not known:
            return UNSTATED
        named = next((token for token, number in known.items() if number == first), None)
    if named := named or read("tokenizer_config.json").get("language"):
        return language_code(named)
    # Left to detect the language, Whisper translates accented English.
    return "en" if known else UNSTATED


def language_code(language: str) -> str:
    """hi, from hi-IN, <|hi|> or Hindi."""
    code = subtags(language.strip("<|>"))[0]
    if len(code) <= 2 or code == UNSTATED:
        return code
    from transformers.models.whisper.tokenization_whisper import TO_LANGUAGE_CODE

    return TO_LANGUAGE_CODE.get(code, code)
