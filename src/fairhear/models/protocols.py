"""What a recogniser and an encoder do. Each is made from a `Model`, and threads share it.

Both give one output for each window, in order, and no output may depend on the other windows of
the batch: padding them to one length changes what many models output. `batching` says how many
windows to hand over at once. Without it they come one at a time.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from numpy.typing import ArrayLike

from fairhear.audio.batches import Batching
from fairhear.audio.signal import Samples
from fairhear.table import UNKNOWN

if TYPE_CHECKING:
    from torch import Tensor


class Window(NamedTuple):
    """Up to 30 seconds of mono audio. `cohort` is for a model with a cohort input."""

    samples: Samples
    cohort: int = UNKNOWN


@dataclass(frozen=True)
class Encoding:
    """Frames by dimensions, left on the model's device since most are never read."""

    states: Sequence["Tensor"]
    """What enters the first layer, and what leaves each."""
    emissions: "Tensor | None" = None
    """A CTC model's log probabilities."""


class Transcript(NamedTuple):
    text: str
    confidences: ArrayLike | None
    """The probability of each token, or one for the whole text. None if it is not known."""
    encoding: Encoding | None = None
    """A recogniser that is an encoder too hands on the states of the same forward pass."""


class Recogniser(Protocol):
    rate: int
    batching: Batching = Batching()

    def transcribe(self, batch: Sequence[Window]) -> Iterable[Transcript]: ...


class Encoder(Protocol):
    rate: int
    batching: Batching = Batching()

    def encode(self, batch: Sequence[Window]) -> Iterable[Encoding]: ...
