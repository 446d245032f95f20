"""What is kept of a model's output for one clip: a transcript, a voice vector, frames."""

from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairhear.audio.clip_map import Outputs
from fairhear.audio.clips import Clip
from fairhear.audio.signal import leading_speech, windows
from fairhear.models.protocols import Heard, Listener
from fairhear.models.source import ModelSource
from fairhear.runtime.cache import Entry

_PROBE_SECONDS = 4


def voice_layers(source: ModelSource) -> range:
    """An encoder's middle third: its last layers hold the words heard, not the sound of a voice."""
    if source.kind in ("xvector", "ge2e"):
        return range(1)
    return range(source.layers // 3, 2 * source.layers // 3 + 1)


def transcript(texts: list[str], sure: NDArray[np.float32], seconds: NDArray[np.float64]) -> Entry:
    """`sure` has the probability of each token."""
    return {
        "text": np.array(" ".join(filter(None, texts))),
        "confidence": np.array(sure.mean(dtype=np.float64) if len(sure) else 0.0),
        "seconds": seconds,
    }


@dataclass
class Reducer:
    """Runs a listener over a clip's windows, holding one window's activations at a time."""

    listener: Listener
    source: ModelSource
    wanted: Collection[str]
    layer: int | None = None
    lead: float | None = None
    turn: AbstractContextManager[Any] = field(default_factory=nullcontext)
    """Held while the model's device is in use."""

    def __call__(self, clip: Clip, _: str) -> Outputs:
        rate = self.listener.rate
        samples = clip.load(rate)
        seconds = np.array(len(samples) / rate)
        if self.lead:
            samples = leading_speech(samples, rate, self.lead)
        texts, probabilities, sums, frames = [], [], [], []
        for window in windows(samples, rate):
            with self.turn:
                heard = self.listener.hear(samples[window])
                if "voice" in self.wanted:
                    sums.append(self._voice_sums(heard))
                if self.layer is not None:
                    frames.append(self._frames(heard, self.layer, window.start / rate))
            texts.append(heard.text)
            probabilities.append(heard.token_probabilities)

        products = {"transcript": transcript(texts, np.concatenate(probabilities), seconds)}
        if sums:
            products["voice"] = {"vector": self._voice(np.sum(sums, axis=0))}
        if frames:
            joined = {name: np.concatenate([part[name] for part in frames]) for name in frames[0]}
            products["frames"] = {**joined, "step": np.array(self._steps[0]), "seconds": seconds}
        return {name: products[name] for name in self.wanted}

    def _voice_sums(self, heard: Heard) -> NDArray[np.float64]:
        from fairhear.models.backend import moments

        return moments([heard.states[layer] for layer in voice_layers(self.source)])

    def _voice(self, sums: NDArray[np.float64]) -> NDArray[np.float32]:
        """The mean and the spread over time, each averaged over the layers."""
        mean, mean_square = sums[1:] / sums[0]
        if self.source.kind in ("xvector", "ge2e"):
            return np.asarray(mean[0] / max(np.linalg.norm(mean), 1e-12), np.float32)
        spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
        return np.asarray(np.r_[mean.mean(axis=0), spread.mean(axis=0)], np.float32)

    def _frames(self, heard: Heard, layer: int, start: float) -> dict[str, NDArray[np.floating]]:
        states = heard.states[layer].cpu().numpy()
        frames: dict[str, NDArray[np.floating]] = {
            "states": states,
            "times": start + self._steps[0] * np.arange(len(states)),
        }
        if heard.emissions is not None:
            frames["emissions"] = heard.emissions.clamp(min=-1000).half().cpu().numpy()
            frames["emission_times"] = start + self._steps[1] * np.arange(len(heard.emissions))
        return frames

    @cached_property
    def _steps(self) -> list[float]:
        """Seconds between states, and between emissions. No setting gives them for every model."""
        heard = self.listener.hear(np.zeros(_PROBE_SECONDS * self.listener.rate, np.float32))
        outputs = (heard.states[self.layer or 0], heard.emissions)
        return [round(_PROBE_SECONDS / len(frames), 2) for frames in outputs if frames is not None]
