"""Whisper, decoded greedily in the stated language."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor
from transformers import AutoTokenizer, GenerationConfig, WhisperForConditionalGeneration

from fairhear.models.backend import load_network, load_part
from fairhear.models.protocols import Recogniser, Transcript, Window
from fairhear.models.recognisers.whisper_decoder import DecodingState, WhisperDecoder
from fairhear.models.recognisers.whisper_encoder import WhisperEncoder
from fairhear.models.recognisers.whisper_language import language_code
from fairhear.models.recognisers.whisper_prompt import prompt_for
from fairhear.models.source import Model


class WhisperRecogniser(WhisperEncoder, Recogniser):
    def __init__(self, model: Model) -> None:
        source, network = model.source, load_network(WhisperForConditionalGeneration, model)
        super().__init__(model, network)
        self._tokenizer = load_part(AutoTokenizer, source)
        if source.base and (own := source.holder_of("generation_config.json")) is source:
            network.generation_config = load_part(GenerationConfig, own)
        config, code = network.generation_config, language_code(model.language)
        self._prompt = prompt_for(network, self._tokenizer.get_vocab(), code, source.name)
        self._ends = set(np.atleast_1d(config.eos_token_id).tolist())
        self._rules = _rules(config, len(self._prompt.tokens), self._device)
        self._never = self._token_list(config.suppress_tokens, network)
        self._never_first = self._token_list(config.begin_suppress_tokens, network)
        self._decoder = WhisperDecoder(network)

    def _token_list(self, tokens: list[int] | None, network: Any) -> Tensor:
        known = [token for token in tokens or [] if 0 <= token < network.config.vocab_size]
        return torch.tensor(known, dtype=torch.long, device=self._device)

    @torch.inference_mode()
    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        encodings, encoded = zip(*self.run(batch), strict=True)
        state = self._decoder.start(encoded)
        del encoded
        written, confidences = self._search(state, self._read_prompt(state, len(batch)))
        for tokens, chances, encoding in zip(written, confidences, encodings, strict=True):
            text = self._tokenizer.decode(tokens, skip_special_tokens=True)
            yield Transcript(text.strip(), np.array(chances, np.float32), encoding)

    def _read_prompt(self, state: DecodingState, clips: int) -> Tensor:
        """Each clip's prompt, of which the decoder has then read all but the last token."""
        tokens = torch.tensor([self._prompt.tokens] * clips, device=self._device)
        for place in range(tokens.shape[1] - 1):
            rows = self._decoder.step(tokens[:, place], state)
            if place == 0 and self._prompt.languages:
                languages = torch.tensor(self._prompt.languages, device=self._device)
                tokens[:, 1] = languages[self._decoder.logits(rows)[:, languages].argmax(1)]
        return tokens

    def _search(
        self, state: DecodingState, tokens: Tensor
    ) -> tuple[list[list[int]], list[list[float]]]:
        """Each clip's tokens, and the probability of each that follows the prompt.

        Only the decoder's positions limit a text: a config's `max_length` would cut it.
        """
        written: list[list[int]] = tokens.tolist()
        confidences: list[list[float]] = [[] for _ in written]
        clips = list(range(len(written)))
        while clips and tokens.shape[1] < self._decoder.longest:
            logits = self._decoder.logits(self._decoder.step(tokens[:, -1], state))
            logits = self._rules(tokens, logits).index_fill_(1, self._never, -torch.inf)
            if tokens.shape[1] == len(self._prompt.tokens):
                logits.index_fill_(1, self._never_first, -torch.inf)
            chances, best = logits.softmax(1).max(1)
            tokens = torch.cat([tokens, best[:, None]], dim=1)
            for clip, token, chance in zip(clips, best.tolist(), chances.tolist(), strict=True):
                written[clip].append(token)
                confidences[clip].append(chance)
            if any(finished := [written[clip][-1] in self._ends for clip in clips]):
                rows = state.drop(finished)
                clips, tokens = [clips[row] for row in rows], tokens[rows]
        return written, confidences


def _rules(config: Any, prompt: int, device: torch.device) -> Any:
    """What else a generation config may ask of greedy decoding, in transformers' order."""
    rules: list[Any] = []
    if config.sequence_bias:
        rules.append(transformers.SequenceBiasLogitsProcessor(config.sequence_bias))
    if config.repetition_penalty not in (None, 1):
        rules.append(transformers.RepetitionPenaltyLogitsProcessor(config.repetition_penalty))
    if config.no_repeat_ngram_size:
        rules.append(transformers.NoRepeatNGramLogitsProcessor(config.no_repeat_ngram_size))
    if config.bad_words_ids:
        rules.append(
            transformers.NoBadWordsLogitsProcessor(config.bad_words_ids, config.eos_token_id)
        )
    if least := (prompt + config.min_new_tokens if config.min_new_tokens else config.min_length):
        rules.append(transformers.MinLengthLogitsProcessor(least, config.eos_token_id, str(device)))
    return transformers.LogitsProcessorList(rules)
