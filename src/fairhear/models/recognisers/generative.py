"""Any recogniser of transformers that writes with `generate`, decoded greedily."""

import copy
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor

from fairhear.audio.batches import Batching
from fairhear.models.backend import SHORTEST_SECONDS, load_network, load_part, speed_up
from fairhear.models.protocols import Recogniser, Transcript, Window
from fairhear.models.recognisers.prompts import prompter_for
from fairhear.models.source import Model

_LOADERS = ("AutoModelForSpeechSeq2Seq", "AutoModelForRNNT", "AutoModelForSeq2SeqLM")
# These give a padded window the output that it has alone. The others take one at a time.
_BATCHED = {
    *("audioflamingo3", "canary", "cohere_asr", "cohere_asr_v2", "glmasr", "nemo_speechlm"),
    *("moss_transcribe_diarize", "omniasr", "qwen3_asr", "vibevoice_asr", "voxtral"),
}
# These take a step for each frame, and stop where the audio does.
_FOLLOW_THE_AUDIO = {
    *("kyutai_speech_to_text", "voxtral_realtime", "nemotron_asr_streaming", "nemotron3_5_asr")
}
# transformers' default length, which older models have saved as if it were their own.
_DEFAULT_LENGTH = 20
# Enough for fast speech in letters or bytes, so that only a loop gets this far.
_TOKENS, _TOKENS_A_SECOND, _MOST_TOKENS = 64, 32, 1024


class GenerativeRecogniser(Recogniser):
    def __init__(self, model: Model) -> None:
        config = load_part(transformers.AutoConfig, model.source)
        self._kind = config.model_type
        self._prompter, self._turn = prompter_for(model, self._kind), Lock()
        self.rate = self._prompter.rate
        if self._kind == "vibevoice_asr":
            # It adds noise to its features even outside training.
            config.acoustic_tokenizer_encoder_config.vae_std = 0.0
        loaders = (getattr(transformers, name) for name in _LOADERS)
        loader = next(each for each in loaders if type(config) in each._model_mapping)
        self._network = network = load_network(loader, model, config=config)
        speed_up(network)
        if self._kind in _BATCHED:
            self.batching = Batching(clips=8 if network.device.type == "cpu" else 32)
        self._ends = set(np.ravel(network.generation_config.eos_token_id))
        tokenizer = self._prompter.tokenizer
        self._wordless = {*tokenizer.all_special_ids, getattr(config, "blank_token_id", None)}

    @torch.inference_mode()
    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        fewest = round(SHORTEST_SECONDS * self.rate)
        sounds = [np.pad(each, (0, max(0, fewest - len(each)))) for each, _ in batch]
        # A tokenizer cannot change its padding while another thread uses it.
        with self._turn:
            alone = [self._prompter.inputs(samples) for samples in sounds]
        inputs = {name: self._placed(each) for name, each in _joined(alone).items()}
        limits = [self._most_tokens(len(samples) / self.rate, inputs) for samples in sounds]
        if all(limits):
            inputs["max_new_tokens"] = max(filter(None, limits))
        steps = _Steps()
        # On a copy, since some keep the state of their decoding in attributes.
        output = copy.copy(self._network).generate(
            **inputs,
            num_beams=1,
            do_sample=False,
            logits_processor=transformers.LogitsProcessorList([steps]),
        )
        written = getattr(output, "sequences", output)[:, steps.prompt_length :].tolist()
        chances = torch.stack(steps.probabilities, dim=1).tolist()
        for tokens, probabilities, limit in zip(written, chances, limits, strict=True):
            yield self._transcript(tokens[:limit], probabilities)

    def _placed(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value
        dtype = self._network.dtype if value.is_floating_point() else None
        return value.to(self._network.device, dtype)

    def _most_tokens(self, seconds: float, inputs: dict[str, Any]) -> int | None:
        """The model's own limit if it has one, and no more than its decoder has positions for."""
        if self._kind in _FOLLOW_THE_AUDIO:
            return None
        config, generation = self._network.config, self._network.generation_config
        own = generation.max_new_tokens
        if not config.is_encoder_decoder:
            return min(own or _TOKENS + round(_TOKENS_A_SECOND * seconds), _MOST_TOKENS)
        # generate may put a start token before the prompt.
        prompt = 1 + ("tgt_lang" in inputs) + np.shape(inputs.get("decoder_input_ids", []))[-1]
        if not own and (generation.max_length or 0) > _DEFAULT_LENGTH:
            own = generation.max_length - prompt
        decoder = config.get_text_config(decoder=True)
        names = "max_target_positions", "max_text_positions", "max_position_embeddings"
        room = [getattr(decoder, name) - prompt for name in names if hasattr(decoder, name)]
        return int(min(own or _TOKENS + round(_TOKENS_A_SECOND * seconds), _MOST_TOKENS, *room))

    def _transcript(self, tokens: list[int], probabilities: list[float]) -> Transcript:
        end = next((place for place, token in enumerate(tokens) if token in self._ends), None)
        tokens = tokens[:end]
        counted = [place for place, token in enumerate(tokens) if token not in self._wordless]
        counted += [] if end is None else [end]
        with self._turn:
            text = self._prompter.text(tokens)
        return Transcript(text.strip(), [probabilities[place] for place in counted])


def _joined(alone: list[dict[str, Any]]) -> dict[str, Any]:
    """Processors pad the sound, which changes a window's last features. This pads the features."""
    if len(alone) == 1:
        return alone[0]
    joined, prompts = dict(alone[0]), ("input_ids", "attention_mask")
    for name in (name for name, value in joined.items() if isinstance(value, Tensor)):
        parts = [inputs[name] for inputs in alone]
        sizes = np.max([part.shape for part in parts], axis=0)
        padded = []
        for part in parts:
            gaps = [int(gap) for short in (sizes - part.shape)[:0:-1] for gap in (0, short)]
            if name in prompts and "input_ids" in joined:
                gaps.reverse()
            # Any other token would count as written, if the model penalises repetition.
            filler = int(part[0, -1]) if name == "input_ids" else 0
            padded.append(torch.nn.functional.pad(part, gaps, value=filler))
        joined[name] = torch.cat(padded)
    return joined


class _Steps(transformers.LogitsProcessor):
    """Keeps the probability of each step's best token. All the scores would take gigabytes."""

    def __init__(self) -> None:
        self.prompt_length = 0
        self.probabilities: list[Tensor] = []

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        if not self.probabilities:
            self.prompt_length = input_ids.shape[1]
        self.probabilities.append(scores.float().softmax(-1).amax(-1))
        return scores
