"""Mixing channels to mono without letting them cancel."""

import numpy as np

from fairhear.audio.signal import Samples

_WINDOW_FRAMES = 4096
# A window is lost if a mix keeps less than this part of what it keeps of unrelated channels.
_LOST_BELOW = 0.5
# Of the sound. Microphones that stand apart are out of phase now and then.
_TOLERATED_LOSS = 0.05


class Downmix:
    """Averages the channels, or mixes them by `weights`, and notes how they move together."""

    def __init__(self, weights: Samples | None = None) -> None:
        self._weights = weights
        self._covariances: list[Samples] = []

    def __call__(self, block: Samples) -> Samples:
        """From frames by channels."""
        if self._weights is not None:
            return block @ self._weights
        for start in range(0, len(block), _WINDOW_FRAMES):
            window = block[start : start + _WINDOW_FRAMES]
            sums = np.ones(len(window), np.float32) @ window
            self._covariances.append(window.T @ window - np.outer(sums, sums) / len(window))
        return block @ np.full(block.shape[1], 1 / block.shape[1], np.float32)

    def better_weights(self) -> Samples | None:
        """None if the average kept the sound. Otherwise the mix that loses least of it.

        That is the average with the inverted channels turned over, or else one channel alone.
        """
        if not self._covariances:
            return None
        windows = np.stack(self._covariances)
        overall, channels = windows.sum(axis=0), windows.shape[1]
        loudest_first = np.argsort(-overall.diagonal(), kind="stable")
        signs = np.where(overall[loudest_first[0]] < 0, -1, 1)
        mixes = np.vstack([np.ones(channels), signs, np.eye(channels)[loudest_first]])
        used = np.abs(mixes).sum(axis=1, keepdims=True)

        energy = np.trace(windows, axis1=1, axis2=2).clip(min=0)
        kept = np.einsum("mi,wij,mj->mw", mixes, windows, mixes) / used
        loudness = np.sqrt(energy)
        lost = (kept < _LOST_BELOW * energy / channels) @ loudness
        best = int(np.argmax(lost <= lost.min() + _TOLERATED_LOSS * loudness.sum()))
        return (mixes[best] / used[best]).astype(np.float32) if best else None
