"""What is kept of a model's output for one clip: a transcript, a voice vector, frames."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from fairhear.audio.batches import Batching
from fairhear.audio.clip_map import Outputs
from fairhear.audio.clips import Clip
from fairhear.audio.errors import AudioError
from fairhear.audio.signal import Samples, leading_speech, windows
from fairhear.errors import InputError
from fairhear.models.batch_runner import BatchRunner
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
    """The confidence is NaN if the recogniser gives none."""
    confidences = np.hstack([np.nan if each is None else each for _, each, _ in parts])
    return {
        "text": np.array(" ".join(part.text for part in parts if part.text)),
        "confidence": np.array(confidences.mean(dtype=np.float64) if len(confidences) else 0.0),
        "seconds": seconds,
    }


class _Loaded(NamedTuple):
    seconds: NDArray[np.float64]
    windows: list[tuple[Window, float]]
    """Each with its start in seconds."""


class _Reduced(NamedTuple):
    transcript: Transcript
    voice_sums: NDArray[np.float64] | None
    frames: Entry | None


@dataclass
class Reducer:
    """Runs the windows of clips through a model, and keeps of each only what is `wanted`."""

    network: Recogniser | Encoder
    """A recogniser if a transcript is wanted."""
    source: ModelSource
    wanted: Collection[str]
    turn: AbstractContextManager[Any]
    """Held while the model's device is in use."""
    layer: int | None
    lead: float | None
    batching: Batching = field(init=False)

    def __post_init__(self) -> None:
        self.batching = getattr(self.network, "batching", Batching())
        self._runner = BatchRunner(self.batching, self.turn)

    def __call__(self, batch: Sequence[tuple[Clip, str]]) -> Iterator[Outputs | AudioError]:
        """Each clip comes with its cohort's number, or with an empty text."""
        return self._outputs([self._load(clip, cohort) for clip, cohort in batch])

    def of_samples(self, batch: Sequence[Window]) -> Iterator[Outputs | AudioError]:
        """For audio in memory, of any length, at the network's rate."""
        return self._outputs([self._cut(*each) for each in batch])

    def _outputs(self, loaded: list[_Loaded | AudioError]) -> Iterator[Outputs | AudioError]:
        placed = [each for clip in loaded if isinstance(clip, _Loaded) for each in clip.windows]
        lengths = [len(window.samples) / self.network.rate for window, _ in placed]
        reduced = self._runner.run(self._reduce, placed, lengths)
        for clip in loaded:
            if isinstance(clip, AudioError):
                yield clip
                continue
            parts = list(islice(reduced, len(clip.windows)))
            refused = [part for part in parts if isinstance(part, AudioError)]
            yield refused[0] if refused else self._join(cast(list[_Reduced], parts), clip.seconds)

    def _load(self, clip: Clip, cohort: str) -> _Loaded | AudioError:
        try:
            return self._cut(clip.load(self.network.rate), int(cohort or UNKNOWN))
        except AudioError as error:
            return error

    def _cut(self, samples: Samples, cohort: int) -> _Loaded:
        rate = self.network.rate
        seconds = np.array(len(samples) / rate)
        if self.lead:
            samples = leading_speech(samples, rate, self.lead)
        cuts = windows(samples, rate)
        return _Loaded(seconds, [(Window(samples[cut], cohort), cut.start / rate) for cut in cuts])

    def _reduce(self, placed: Sequence[tuple[Window, float]]) -> Iterator[_Reduced]:
        outputs = self._forward([window for window, _ in placed])
        for (_, start), (text, confidences, encoding) in zip(placed, outputs, strict=True):
            sums = frames = None
            if encoding and "voice" in self.wanted:
                sums = self._voice_sums(encoding)
            if encoding and self.layer is not None:
                frames = self._frames(encoding, self.layer, start)
            if self.source.family.takes_precision:
                self._require_numbers(confidences, sums)
            yield _Reduced(Transcript(text, confidences), sums, frames)

    def _require_numbers(self, *outputs: Any) -> None:
        if not all(each is None or np.isfinite(each).all() for each in outputs):
            raise InputError(
                f"{self.source.name} computed NaN or infinity, so its text would be noise. In half "
                "precision, give --precision float32. Otherwise its weights are damaged."
            )

    def _join(self, parts: list[_Reduced], seconds: NDArray[np.float64]) -> Outputs:
        outputs = {"transcript": transcript_entry([part.transcript for part in parts], seconds)}
        if sums := [part.voice_sums for part in parts if part.voice_sums is not None]:
            outputs["voice"] = {"vector": self._voice(np.sum(sums, axis=0))}
        if frames := [part.frames for part in parts if part.frames]:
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
        states, emissions = encoding.states[layer].float().cpu().numpy(), encoding.emissions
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
