"""The tokens with which Whisper's transcript opens, as transformers' `generate` chooses them."""

from typing import Any, NamedTuple

from fairhear.errors import InputError
from fairhear.models.recognisers.whisper_language import ENGLISH_ONLY_TOKENS, UNSTATED


class Prompt(NamedTuple):
    tokens: list[int]
    languages: list[int]
    """If any, the second token is the one of these that the model finds likeliest for the clip."""


def prompt_for(network: Any, vocabulary: dict[str, int], code: str, name: str) -> Prompt:
    config = network.generation_config
    has_languages = network.config.vocab_size != ENGLISH_ONLY_TOKENS
    is_multilingual = getattr(config, "is_multilingual", has_languages)
    if code == UNSTATED or (code == "en" and not is_multilingual):
        return _own_prompt(network)
    # Older models list these in their tokenizer alone.
    language = (getattr(config, "lang_to_id", None) or vocabulary).get(f"<|{code}|>")
    if language is None or not is_multilingual:
        raise InputError(
            f"{name} does not list the language {code!r}. "
            "Give --language as one of the model's codes, or use a multilingual Whisper."
        )
    task = getattr(config, "task_to_id", {}).get("transcribe") or vocabulary["<|transcribe|>"]
    plain = getattr(config, "no_timestamps_token_id", None) or vocabulary["<|notimestamps|>"]
    return Prompt([config.decoder_start_token_id, language, task, plain], [])


def _own_prompt(network: Any) -> Prompt:
    config = network.generation_config
    in_either = (getattr(each, "forced_decoder_ids", None) for each in (config, network.config))
    forced = [token for _, token in next(filter(None, in_either), [])]
    languages = []
    if not forced or forced[0] is None:
        languages = list(getattr(config, "lang_to_id", {}).values())
        forced = languages[:1] + forced[1:]
    tokens = [config.decoder_start_token_id, *forced]
    if (plain := getattr(config, "no_timestamps_token_id", None)) not in (None, tokens[-1]):
        tokens.append(plain)
    return Prompt(tokens, languages)
