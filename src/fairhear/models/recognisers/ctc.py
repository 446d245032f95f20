"""Hugging Face CTC recognisers, decoded greedily."""

import json
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCTC, AutoTokenizer

from fairhear.audio.signal import Samples
from fairhear.errors import InputError, first_few
from fairhear.models.backend import Frontend, load_network, load_part
from fairhear.models.protocols import Heard
from fairhear.models.source import ModelSource


class CtcVocabulary:
    """A CTC model's tokens, without its weights."""

    def __init__(self, source: ModelSource, language: str) -> None:
        self.tokenizer = load_part(AutoTokenizer, source)
        self.adapter = _choose_adapter(self.tokenizer, source, language)
        # The config's is the one that the loss used. A tokenizer may pad with another token.
        config = load_part(AutoConfig, source)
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

    def names(self, tokens: list[int]) -> list[str]:
        return list(self.tokenizer.convert_ids_to_tokens(tokens))

    def save(self, folder: Path) -> None:
        """Of a multilingual model, only the language in use."""
        tokenizer = self.tokenizer
        if self.adapter:
            (folder / "vocab.json").write_text(json.dumps(tokenizer.vocab[self.adapter]))
            tokenizer = type(tokenizer)(folder / "vocab.json", **tokenizer.special_tokens_map)
        tokenizer.save_pretrained(folder)


def load_ctc(
    source: ModelSource, vocabulary: CtcVocabulary, device: torch.device, **options: Any
) -> Any:
    network = load_network(AutoModelForCTC, source, device, **options)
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
    return network.to(device).eval()


class CtcRecogniser:
    def __init__(self, source: ModelSource, device: torch.device, language: str) -> None:
        self._vocabulary = CtcVocabulary(source, language)
        self._frontend = Frontend(source, device)
        self._network = load_ctc(source, self._vocabulary, device)
        self.rate = self._frontend.rate

    @torch.inference_mode()
    def hear(self, samples: Samples) -> Heard:
        output = self._network(**self._frontend(samples), output_hidden_states=True)
        return self._read(output.logits, output.hidden_states)

    def _read(self, logits: torch.Tensor, layers: Any) -> Heard:
        emissions = logits[0].log_softmax(-1)
        scores, best = (each.cpu() for each in emissions.max(dim=1))
        return Heard(
            states=[layer[0] for layer in layers],
            text=self._vocabulary.decode(best.tolist()),
            token_probabilities=scores[best != self._vocabulary.blank].exp().numpy(),
            emissions=emissions,
        )


def _choose_adapter(tokenizer: Any, source: ModelSource, language: str) -> str | None:
    """MMS models hold a vocabulary for each language, and would otherwise hear all as English."""
    if getattr(tokenizer, "target_lang", None) is None:
        return None
    code = "eng" if language == "en" else language
    if code not in tokenizer.vocab:
        known = sorted(tokenizer.vocab, key=lambda name: (name[0] != code[:1], name))
        raise InputError(
            f"{source.name} has no adapter for {language!r}. "
            f"Give --language as one of its codes: {first_few(known, len(known))}."
        )
    tokenizer.set_target_lang(code)
    return code
