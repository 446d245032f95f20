"""What is kept of a model's output for one clip: a transcript, a voice vector, frames."""

from collections.abc import Collection, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from fairhear.audio.clip_map import Outputs
from fairhear.audio.clips import Clip
from fairhear.audio.signal import leading_speech, windows
from fairhear.models.protocols import Encoder, Encoding, Recogniser, Transcript, Window
from fairhear.models.source import ModelSource
from fairhear.runtime.cache import Entry
from fairhear.table import UNKNOWN

_PROBE_SECONDS = 4


def voice_layers(source: ModelSource) -> range:
    """An encoder's middle third: its last layers hold the words, not the sound of a voice."""
    if source.family.describes_speakers:
        return range(1)
    return range(source.layers // 3, 2 * source.layers // 3 + 1)


def transcript_entry(parts: list[Transcript], seconds: NDArray[np.float64]) -> Entry:
    confidences = np.hstack([part.confidences for part in parts])
    return {
        "text": np.array(" ".join(part.text for part in parts if part.text)),
        "confidence": np.array(confidences.mean(dtype=np.float64) if len(confidences) else 0.0),
        "seconds": seconds,
    }


@dataclass
class Reducer:
    """Runs a clip's windows through a model, and keeps of each only what is `wanted`."""

    network: Recogniser | Encoder
    """A recogniser if a transcript is wanted."""
    source: ModelSource
    wanted: Collection[str]
    turn: AbstractContextManager[Any]
    """Held while the model's device is in use."""
    layer: int | None
    lead: float | None

    def __call__(self, clip: Clip, cohort: str) -> Outputs:
        rate = self.network.rate
        samples = clip.load(rate)
        seconds = np.array(len(samples) / rate)
        if self.lead:
            samples = leading_speech(samples, rate, self.lead)
        cuts, parts, sums, frames = windows(samples, rate), [], [], []
        batch = [Window(samples[cut], int(cohort or UNKNOWN)) for cut in cuts]
        with self.turn:
            for cut, (text, confidences, encoding) in zip(cuts, self._forward(batch), strict=True):
                parts.append(Transcript(text, confidences))
                if encoding and "voice" in self.wanted:
                    sums.append(self._voice_sums(encoding))
                if encoding and self.layer is not None:
                    frames.append(self._frames(encoding, self.layer, cut.start / rate))

        outputs = {"transcript": transcript_entry(parts, seconds)}
        if sums:
            outputs["voice"] = {"vector": self._voice(np.sum(sums, axis=0))}
        if frames:
            joined = {name: np.concatenate([part[name] for part in frames]) for name in frames[0]}
            outputs["frames"] = {**joined, "step": np.array(self._steps[0]), "seconds": seconds}
        return {name: outputs[name] for name in self.wanted}

    def _forward(self, batch: list[Window]) -> Iterable[Transcript]:
        if "transcript" in self.wanted:
            return cast(Recogniser, self.network).transcribe(batch)
        return (Transcript("", [], each) for each in cast(Encoder, self.network).encode(batch))

    def _voice_sums(self, encoding: Encoding) -> NDArray[np.float64]:
        from fairhear.models.devices import moments

        return moments([encoding.states[layer] for layer in voice_layers(self.source)])

    def _voice(self, sums: NDArray[np.float64]) -> NDArray[np.float32]:
        """The mean and the spread over time, each averaged over the layers."""
        mean, mean_square = sums[1:] / sums[0]
        if self.source.family.describes_speakers:
            return np.asarray(mean[0] / max(np.linalg.norm(mean), 1e-12), np.float32)
        spread = np.sqrt(np.maximum(mean_square - mean**2, 0))
        return np.asarray(np.r_[mean.mean(axis=0), spread.mean(axis=0)], np.float32)

    def _frames(self, encoding: Encoding, layer: int, start: float) -> Entry:
        states, emissions = encoding.states[layer].cpu().numpy(), encoding.emissions
        frames = {"states": states, "times": start + self._steps[0] * np.arange(len(states))}
        if emissions is not None:
            frames["emissions"] = emissions.clamp(min=-1000).half().cpu().numpy()
            frames["emission_times"] = start + self._steps[1] * np.arange(len(emissions))
        return frames

    @cached_property
    def _steps(self) -> list[float]:
        """Seconds between states, and between emissions. No setting gives them for every model."""
        silence = np.zeros(_PROBE_SECONDS * self.network.rate, np.float32)
        (encoding,) = cast(Encoder, self.network).encode([Window(silence)])
        outputs = (encoding.states[self.layer or 0], encoding.emissions)
        return [round(_PROBE_SECONDS / len(frames), 2) for frames in outputs if frames is not None]
