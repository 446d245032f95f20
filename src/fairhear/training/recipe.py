"""Everything but the data that decides what training produces."""

from dataclasses import asdict, dataclass
from typing import Any

from fairhear.models.source import ModelSource

# What each kind of model uses unless told otherwise.
_RNNT = {"epochs": 30, "dropout": 0.1, "mask": 0.1, "warp": 0.1}
DEFAULTS: dict[str, dict[str, float]] = {
    "small": _RNNT | {"batch_seconds": 20, "learning_rate": 4e-3, "units": 256},
    "paper": _RNNT | {"batch_seconds": 200, "learning_rate": 1e-3, "units": 1024},
    "ctc": {
        **{"epochs": 5, "dropout": 0.0, "mask": 0.0},
        **{"batch_seconds": 20, "learning_rate": 3e-4, "trainable_layers": 2},
    },
}
# A corpus of a few minutes has too few batches to learn from in the default number of epochs.
FEWEST_UPDATES = {"small": 500, "paper": 500, "ctc": 50}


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
    def kind(self) -> str:
        return self.preset or "ctc"

    def to_dict(self) -> dict[str, Any]:
        settings = asdict(self)
        del settings["base"]
        return {"model": self.base and self.base.to_dict(), **settings}
