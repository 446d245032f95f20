"""The speaker LSTM of Wan et al. (GE2E), with the weights that Resemblyzer ships."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from transformers.audio_utils import mel_filter_bank

from fairhear.audio.signal import LEVEL_STEP, Samples, is_speech, levels
from fairhear.models.devices import pick_device
from fairhear.models.model_files import ge2e_weights
from fairhear.models.protocols import Encoder, Encoding, Window
from fairhear.models.source import Model

# What the weights were trained on: linear mel power of 1.6 s pieces, at -30 dB or louder.
_FFT, _HOP, _MELS, _UNITS = 400, 160, 40, 256
_PIECE_FRAMES = 160
_QUIETEST_RMS = 10 ** (-30 / 20)
_PAUSE_KEPT = 0.1


class Ge2e(Encoder):
    """Gives one unit vector, as a state, for each overlapping piece of speech."""

    rate = 16_000

    def __init__(self, model: Model) -> None:
        device = pick_device(model.device)
        self._lstm = torch.nn.LSTM(_MELS, _UNITS, num_layers=3, batch_first=True)
        self._linear = torch.nn.Linear(_UNITS, _UNITS)
        network = torch.nn.ModuleDict({"lstm": self._lstm, "linear": self._linear})
        saved = torch.load(ge2e_weights(), map_location="cpu", weights_only=True)["model_state"]
        network.load_state_dict({name: saved[name] for name in network.state_dict()})
        network.to(device).eval()
        bank = mel_filter_bank(
            _FFT // 2 + 1, _MELS, 0, self.rate / 2, self.rate, "slaney", "slaney"
        )
        self._bank = torch.tensor(bank, dtype=torch.float32, device=device)
        self._window = torch.hann_window(_FFT, device=device)

    def encode(self, batch: Sequence[Window]) -> Iterator[Encoding]:
        return (Encoding([self._vectors(window.samples)]) for window in batch)

    @torch.inference_mode()
    def _vectors(self, samples: Samples) -> torch.Tensor:
        speech = torch.from_numpy(self._prepared(samples)).to(self._bank.device)
        spectrum = torch.stft(speech, _FFT, _HOP, window=self._window, return_complex=True)
        mel = spectrum.abs().square().T @ self._bank
        spare = len(mel) - _PIECE_FRAMES
        starts = np.linspace(0, spare, 1 + round(spare / (_PIECE_FRAMES / 2))).astype(int)
        _, (hidden, _) = self._lstm(torch.stack([mel[s : s + _PIECE_FRAMES] for s in starts]))
        return torch.nn.functional.normalize(self._linear(hidden[-1]).relu())

    def _prepared(self, samples: Samples) -> Samples:
        """Loud enough, without long pauses, and at least one piece long."""
        gain = max(1.0, _QUIETEST_RMS / max(float(np.sqrt(np.mean(samples**2))), 1e-6))
        spoken = is_speech(levels(samples, self.rate))
        margin = round(_PAUSE_KEPT / LEVEL_STEP)
        near_speech = np.convolve(spoken, np.ones(2 * margin + 1))[margin:-margin] > 0
        kept = np.resize(samples, (len(spoken), _HOP))[near_speech].ravel() * gain
        return np.pad(kept, (0, max(0, _PIECE_FRAMES * _HOP - len(kept)))).astype(np.float32)
