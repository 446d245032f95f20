"""What every model that takes audio has in common."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from fairhear.audio.signal import Samples

if TYPE_CHECKING:
    from torch import Tensor

# What a model's cohort input is told.
UNKNOWN, TOP, BOTTOM = -1, 0, 1


@dataclass(frozen=True)
class Heard:
    """One window's output. `states[0]` enters the first layer; each is frames by dimensions.

    Tensors stay on the model's device, since most are never read.
    """

    states: Sequence["Tensor"]
    text: str = ""
    token_probabilities: NDArray[np.float32] = field(
        default_factory=lambda: np.zeros(0, np.float32)
    )
    emissions: "Tensor | None" = None


class Listener(Protocol):
    """Hears one window at a time: padding a batch would change what a model outputs."""

    rate: int

    def hear(self, samples: Samples) -> Heard: ...


class Told:
    """A listener with a cohort input, hearing speakers of one cohort."""

    def __init__(self, listener: Any, cohort: int) -> None:
        self._listener, self._cohort = listener, cohort
        self.rate: int = listener.rate

    def hear(self, samples: Samples) -> Heard:
        heard: Heard = self._listener.hear(samples, self._cohort)
        return heard
