"""An RNN transducer: the network, and the folder that holds one."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from fairhear.errors import InputError
from fairhear.models.cohort_input import CohortInput
from fairhear.models.mel import MELS, STACK
from fairhear.models.registry import RNNT
from fairhear.models.source import FORMAT_VERSION, WEIGHTS

BLANK = 0


@dataclass(frozen=True)
class Shape:
    """The encoder is `convolutions`, then an average of each `pooling` frames, then `lstms`."""

    width: int
    convolutions: int
    pooling: int
    lstms: int
    bidirectional: bool
    decoder_width: int
    decoder_layers: int
    joint_width: int


PRESETS = {
    "small": Shape(128, 3, 2, 1, True, 64, 1, 96),
    "paper": Shape(512, 0, 1, 4, False, 512, 2, 512),
}


class _Convolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.linear = nn.Linear(3 * width, width)

    def forward(self, frames: Tensor, present: Tensor) -> Tensor:
        # As one matrix product, which a CPU does faster than Conv1d at this size.
        padded = nn.functional.pad(self.norm(frames) * present, (0, 0, 1, 1))
        context = torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=-1)
        return nn.functional.silu(self.linear(context))


class _FeatureDropout(nn.Dropout1d):
    """One mask for all of an utterance's frames: drawing one for each costs a CPU a fifth more."""

    def forward(self, frames: Tensor) -> Tensor:
        return super().forward(frames.transpose(1, 2)).transpose(1, 2)


class _Lstm(nn.LSTM):
    """Under autocast cuDNN takes float16 whatever was asked for, and small gradients vanish."""

    def forward(self, frames: Any, memory: Any = None) -> Any:
        if not frames.is_cuda:
            return super().forward(frames, memory)
        with torch.autocast("cuda", enabled=False):
            return super().forward(frames.float(), memory)


class Transducer(nn.Module):
    """`units` are its word pieces, after the blank. `cohort` names its cohort input, if any."""

    def __init__(
        self, shape: Shape, units: list[str], cohort: str | None = None, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.shape, self.units, self.cohort = shape, units, cohort
        self.cohort_input = None if cohort is None else CohortInput()
        width, classes = shape.width, len(units) + 1
        inputs = STACK * MELS + (self.cohort_input.cohorts if self.cohort_input else 0)
        self.entry = nn.Linear(inputs, width) if shape.convolutions else nn.Identity()
        self.convolutions = nn.ModuleList(_Convolution(width) for _ in range(shape.convolutions))
        self.lstms = nn.ModuleList(
            _Lstm(
                width if layer or shape.convolutions else inputs,
                width // 2 if shape.bidirectional else width,
                batch_first=True,
                bidirectional=shape.bidirectional,
            )
            for layer in range(shape.lstms)
        )
        self.norm = nn.LayerNorm(width)
        self.dropout = _FeatureDropout(dropout)
        self.ctc_head = nn.Linear(width, classes)
        self.embedding = nn.Embedding(classes, shape.decoder_width)
        self.decoder = _Lstm(
            shape.decoder_width, shape.decoder_width, shape.decoder_layers, batch_first=True
        )
        self.from_encoder = nn.Linear(width, shape.joint_width)
        self.from_decoder = nn.Linear(shape.decoder_width, shape.joint_width)
        self.output = nn.Linear(shape.joint_width, classes)

    def encode(self, features: Tensor, lengths: Tensor, cohort: Tensor) -> list[Tensor]:
        """What enters the first layer, and what leaves each."""
        if self.cohort_input:
            features = self.cohort_input(features, cohort)
        frames = self.entry(features)
        steps = torch.arange(frames.shape[1], device=frames.device)
        present = (steps < lengths[:, None])[..., None].to(frames.dtype)
        states = [frames]
        for convolution in self.convolutions:
            frames = frames + self.dropout(convolution(frames, present))
            states.append(frames)
        spare = -frames.shape[1] % self.shape.pooling
        frames = nn.functional.pad(frames * present, (0, 0, 0, spare))
        frames = torch.unflatten(frames, 1, (-1, self.shape.pooling)).mean(dim=2)
        for lstm in self.lstms:
            output = self.dropout(lstm(frames)[0])
            frames = frames + output if frames.shape == output.shape else output
            states.append(frames)
        states[-1] = self.norm(frames)
        return states

    def encoded_lengths(self, lengths: Tensor) -> Tensor:
        return -(-lengths // self.shape.pooling)

    def predict(
        self, previous: Tensor, memory: tuple[Tensor, Tensor] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """The decoder's side of the joint after each of the `previous` units."""
        output, after = self.decoder(self.dropout(self.embedding(previous)), memory)
        return self.from_decoder(self.dropout(output)), after

    def joint(self, encoded: Tensor, predicted: Tensor) -> Tensor:
        logits: Tensor = self.output(torch.relu(encoded + predicted))
        return logits

    def save(self, folder: Path) -> None:
        config = {
            "model_type": RNNT,
            "encoder_layers": self.shape.convolutions + self.shape.lstms,
            "fairhear": {"format_version": FORMAT_VERSION, "cohort": self.cohort},
            "shape": asdict(self.shape),
            "units": self.units,
        }
        (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
        # On a GPU an LSTM's weights share one buffer, which safetensors refuses.
        weights = {name: value.cpu().clone() for name, value in self.state_dict().items()}
        save_file(weights, folder / WEIGHTS)

    @classmethod
    def load(cls, folder: Path) -> "Transducer":
        try:
            config = json.loads((folder / "config.json").read_bytes())
            network = cls(Shape(**config["shape"]), config["units"], config["fairhear"]["cohort"])
            network.load_state_dict(load_file(folder / WEIGHTS))
        except (OSError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(
                f"Cannot load the model {folder}: {cause}. Give a whole folder from fairhear train."
            ) from None
        return network.eval()
