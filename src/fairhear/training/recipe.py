"""Everything but the data that decides what training produces."""

from dataclasses import dataclass
from typing import Any

from fairhear.models.source import ModelSource
from fairhear.options import plain


@dataclass(frozen=True)
class Method:
    """How one kind of model is trained unless told otherwise."""

    learner: str
    """As `module:name` under `learners`, since importing one takes seconds."""
    epochs: int
    fewest_updates: int
    """A corpus of a few minutes has too few batches to learn from in those epochs."""
    defaults: dict[str, float]


def _rnnt(**own: float) -> Method:
    shared = {"dropout": 0.1, "mask": 0.1, "warp": 0.1}
    return Method("rnnt:TransducerLearner", epochs=30, fewest_updates=500, defaults=shared | own)


_CTC = {"batch_seconds": 20.0, "learning_rate": 3e-4, "dropout": 0.0, "mask": 0.0}
# By the RNN-T's preset, or by the family of the model that is fine-tuned.
METHODS = {
    "small": _rnnt(batch_seconds=20.0, learning_rate=4e-3, units=256),
    "paper": _rnnt(batch_seconds=200.0, learning_rate=1e-3, units=1024),
    "ctc": Method(
        "ctc:CtcLearner", epochs=5, fewest_updates=50, defaults=_CTC | {"trainable_layers": 2}
    ),
}


@dataclass(frozen=True)
class Recipe:
    """With a `base`, its last `trainable_layers` are fine-tuned. Without, an RNN-T is trained."""

    base: ModelSource | None
    preset: str | None
    trainable_layers: int | None
    units: int | None
    updates: int | None
    epochs: float | None
    batch_seconds: float
    learning_rate: float
    dropout: float
    mask: float
    warp: float | None
    cohort: str | None
    cohort_input: bool
    dro: bool
    precision: str
    normalize: str
    language: str
    seed: int

    @property
    def method(self) -> Method:
        return METHODS[self.base.family_name if self.base else str(self.preset)]

    def to_dict(self) -> dict[str, Any]:
        """A checkpoint's signature covers these, in this order."""
        settings = plain(vars(self))
        return {"model": settings.pop("base"), **settings}
