"""Running a trained RNN transducer: its encoder's states, and a beam search."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from heapq import nlargest
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fairhear.models.devices import pick_device
from fairhear.models.mel import RATE, log_mel, stacked
from fairhear.models.protocols import Encoder, Encoding, Recogniser, Transcript, Window
from fairhear.models.source import Model
from fairhear.models.transducer import BLANK, Transducer

WORD_START = "\u2581"
_MOST_UNITS_A_FRAME = 10
_BEAM = 4
# No unit is tried whose log probability would fall this far below the best path's.
_MARGIN = 4.0

Units = tuple[int, ...]


class TransducerRecogniser(Recogniser, Encoder):
    rate = RATE

    def __init__(self, model: Model) -> None:
        self._device = device = pick_device(model.device)
        self._network = network = Transducer.load(Path(model.source.name))
        # The search takes a few tiny steps for each frame, and a GPU would be waited for at each.
        self._encoder = network if device.type == "cpu" else deepcopy(network).to(device)

    @torch.inference_mode()
    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        for samples, cohort in batch:
            features = torch.from_numpy(stacked(log_mel(samples))).to(self._device)
            lengths, cohorts = torch.tensor([[len(features)], [cohort]], device=self._device)
            states = [layer[0] for layer in self._encoder.encode(features[None], lengths, cohorts)]
            # Pooled layers are repeated, so that every layer has a state for each 30 ms.
            pooled = torch.arange(len(features), device=self._device) // self._network.shape.pooling
            yield Encoding([each if len(each) == len(pooled) else each[pooled] for each in states])

    @torch.inference_mode()
    def transcribe(self, batch: Sequence[Window]) -> Iterator[Transcript]:
        network = self._network
        for encoding in self.encode(batch):
            last = encoding.states[-1][:: network.shape.pooling].cpu().contiguous()
            units, confidences = decode(network, last)
            text = "".join(network.units[unit - 1] for unit in units).replace(WORD_START, " ")
            yield Transcript(" ".join(text.split()), np.array(confidences, np.float32), encoding)


@dataclass(frozen=True)
class _Path:
    score: float
    """The log probability of its units, summed over the alignments that the beam has kept."""
    confidences: tuple[float, ...]


def decode(
    network: Transducer, encoded: Tensor, beam: int = _BEAM, margin: float = _MARGIN
) -> tuple[Units, tuple[float, ...]]:
    """The likeliest units found, each with its probability among those that are not blank.

    Greedy decoding would drop every unit whose probability is spread over several frames.
    """
    start = network.predict(torch.full((1, 1), BLANK, device=encoded.device))
    after: dict[Units, tuple[Tensor, tuple[Tensor, Tensor]]] = {(): start}
    paths: dict[Units, _Path] = {(): _Path(0.0, ())}
    for frame in network.from_encoder(encoded):
        waiting, paths = paths, {}
        for _ in range(_MOST_UNITS_A_FRAME):
            for units in waiting.keys() - after.keys():
                last = torch.full((1, 1), units[-1], device=encoded.device)
                after[units] = network.predict(last, after[units[:-1]][1])
            predicted = torch.cat([after[units][0][0] for units in waiting])
            steps = network.joint(frame, predicted).log_softmax(-1).cpu().numpy()
            if not (waiting := _advance(waiting, steps, paths, beam, margin)):
                break
        paths = dict(nlargest(beam, paths.items(), key=lambda entry: entry[1].score))
    units, best = next(iter(paths.items()))
    return units, best.confidences


def _advance(
    waiting: dict[Units, _Path],
    steps: NDArray[np.float32],
    done: dict[Units, _Path],
    beam: int,
    margin: float,
) -> dict[Units, _Path]:
    """Each path ends its frame with a blank, into `done`. Returns those that emit a unit first."""
    before = list(waiting.items())
    scores = steps + np.array([[path.score] for _, path in before])
    for (units, path), score in zip(before, scores[:, BLANK], strict=True):
        other = done.get(units, _Path(-np.inf, ()))
        likelier = path if score > other.score else other
        done[units] = _Path(np.logaddexp(score, other.score), likelier.confidences)
    scores[:, BLANK] = -np.inf
    rows, emitted = np.nonzero(scores > max(path.score for path in done.values()) - margin)
    longer = {}
    for place in np.argsort(-scores[rows, emitted], kind="stable")[:beam]:
        row, unit = rows[place], int(emitted[place])
        units, path = before[row]
        confidence = np.exp(scores[row, unit] - np.logaddexp.reduce(scores[row]))
        longer[*units, unit] = _Path(scores[row, unit], (*path.confidences, confidence))
    return longer
