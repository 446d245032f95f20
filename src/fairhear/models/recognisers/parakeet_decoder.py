"""Greedy decoding of Parakeet's transducers for a batch, step for step as transformers does it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from fairhear.models.dense import Dense


@dataclass
class Hypothesis:
    frame: int
    end: int
    """Places among the frames of the whole batch."""
    steps_left: int
    """Nothing else stops a TDT that keeps choosing a duration of 0."""
    tokens_at_frame: int = 0
    tokens: list[int] = field(default_factory=list)
    probabilities: list[float] = field(default_factory=list)


class GreedyDecoder(nn.Module):
    """Takes over the weights of a `ParakeetForRNNT` or `ParakeetForTDT`, but for its encoder."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        config, decoder = network.config, network.decoder
        self._blank, self._vocabulary_size = config.blank_token_id, config.vocab_size
        self._durations: Sequence[int] = getattr(config, "durations", ())
        self._most_at_frame = config.max_symbols_per_step
        self._ends = set(np.ravel(network.generation_config.eos_token_id))
        self._embedding, self._activation = decoder.embedding, network.joint.activation
        self._project_frames, self._project_text, self._joint = (
            Dense.of(layer)
            for layer in (network.encoder_projector, decoder.decoder_projector, network.joint.head)
        )
        # For single steps: torch's LSTM rearranges its weights at every call.
        self._gates = [
            Dense(torch.cat([from_input, from_state], dim=1), input_bias + state_bias)
            for from_input, from_state, input_bias, state_bias in decoder.lstm.all_weights
        ]

    def forward(
        self, states: Tensor, lengths: Sequence[int], room: Sequence[int]
    ) -> list[Hypothesis]:
        """`states` has the frames of windows of these lengths, end to end.

        Each window gets as many steps as `room` frames could take.
        """
        frames, device = self._project_frames(states), states.device
        hypotheses = [
            Hypothesis(end - length, end, steps_left=self._most_at_frame * most - 1)
            for length, end, most in zip(lengths, accumulate(lengths), room, strict=True)
        ]
        predictions = frames.new_empty(len(lengths), frames.shape[1])
        memory = frames.new_zeros(len(self._gates), 2, *predictions.shape)
        active = list(range(len(lengths)))
        emitted = dict.fromkeys(active, self._blank)
        while active:
            if emitted:
                rows, tokens = torch.tensor([list(emitted), list(emitted.values())], device=device)
                predictions[rows], memory[:, :, rows] = self._predict(tokens, memory[:, :, rows])
            places = [hypotheses[row].frame for row in active]
            choices = self._choose(
                self._joint(self._activation(predictions[active] + frames[places]))
            )
            emitted = {}
            for row, (token, probability, skip) in zip(active, choices, strict=True):
                self._advance(hypotheses[row], int(token), probability, int(skip))
                if token != self._blank:
                    emitted[row] = int(token)
            active = [row for row in active if self._goes_on(hypotheses[row])]
        return hypotheses

    def _predict(self, tokens: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """`memory` has each layer's output and cell, and is overwritten."""
        output = self._embedding(tokens)
        for gates, (before, cell) in zip(self._gates, memory, strict=True):
            admit, keep, new, show = gates(torch.cat([output, before], dim=1)).chunk(4, dim=1)
            cell.copy_(keep.sigmoid() * cell + admit.sigmoid() * new.tanh())
            output = before.copy_(show.sigmoid() * cell.tanh())
        return self._project_text(output), memory

    def _choose(self, logits: Tensor) -> list[list[float]]:
        """Each row's token, its probability, and which of a TDT's durations. One copy off a GPU."""
        of_tokens, of_durations = logits.float().tensor_split([self._vocabulary_size], dim=1)
        best, tokens = of_tokens.max(dim=1)
        probabilities = (best - of_tokens.logsumexp(dim=1)).exp()
        skips = of_durations.argmax(dim=1) if self._durations else torch.zeros_like(tokens)
        return torch.stack([tokens, probabilities, skips], dim=1).tolist()

    def _advance(self, hypothesis: Hypothesis, token: int, probability: float, skip: int) -> None:
        is_blank = token == self._blank
        if not is_blank:
            hypothesis.tokens.append(token)
            hypothesis.probabilities.append(probability)
            hypothesis.tokens_at_frame += 1
        if self._durations:
            hypothesis.frame += max(self._durations[skip], is_blank)
        elif is_blank or hypothesis.tokens_at_frame >= self._most_at_frame:
            hypothesis.frame, hypothesis.tokens_at_frame = hypothesis.frame + 1, 0
        hypothesis.steps_left = 0 if token in self._ends else hypothesis.steps_left - 1

    @staticmethod
    def _goes_on(hypothesis: Hypothesis) -> bool:
        return hypothesis.frame < hypothesis.end and hypothesis.steps_left > 0
