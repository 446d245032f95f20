"""Everything but the data that decides what training produces."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from fairhear.errors import InputError
from fairhear.models.external.source import is_function
from fairhear.models.source import ModelSource, find_model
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

    @property
    def learner_class(self) -> Any:
        return resolve_name(f"fairhear.training.learners.{self.learner}")


def _rnnt(**own: float) -> Method:
    shared = {"dropout": 0.1, "mask": 0.1, "warp": 0.1}
    return Method("rnnt:TransducerLearner", epochs=30, fewest_updates=500, defaults=shared | own)


def _tuning(learner: str, epochs: int = 4, **own: float) -> Method:
    return Method(learner, epochs, fewest_updates=50, defaults={"dropout": 0.0} | own)


_CTC, _WHISPER, _PARAKEET = "ctc:CtcLearner", "whisper:WhisperLearner", "parakeet:ParakeetLearner"
UPPER_LAYERS = "upper layers"
# By the RNN-T's preset, or by the family of the model that is fine-tuned.
METHODS = {
    "small": _rnnt(batch_seconds=20.0, learning_rate=4e-3, units=256),
    "paper": _rnnt(batch_seconds=200.0, learning_rate=1e-3, units=1024),
    "ctc": _tuning(_CTC, epochs=3, batch_seconds=15.0, learning_rate=1e-4, mask=0.15),
    "whisper": _tuning(_WHISPER, batch_seconds=30.0, learning_rate=3e-5, mask=0.05, warp=0.1),
    "parakeet": _tuning(_PARAKEET, batch_seconds=30.0, learning_rate=3e-5, mask=0.05, warp=0.1),
    UPPER_LAYERS: _tuning(_CTC, epochs=5, batch_seconds=20.0, learning_rate=3e-4, mask=0.0),
}
# A deeper encoder means 300 million weights or more, each with a gradient and two moments.
MOST_LAYERS_TUNED_WHOLE = 12
LORA_RANK, LORA_RATE = 16, 5e-4
_OWN = "Take a manifest from fairhear rebalance to your own trainer."
# Left out of `to_dict` where unset, so that checkpoints of version 1 keep their signatures.
_SINCE_VERSION_2 = ("lora_rank", "minutes", "cut_windows")


def find_tunable(name: object) -> ModelSource:
    source = None if is_function(name) else find_model(str(name))
    if source is None or source.family_name not in METHODS:
        is_routed = source and source.family.is_routed
        raise InputError(
            f"{source.name if source else 'A function'} cannot be fine-tuned here: only Whisper, "
            "Parakeet transducers and CTC models like wav2vec2 can. "
            + (
                "Start from its base again, with one cohort that takes in both."
                if is_routed
                else _OWN
            )
        )
    return source


def method_name(base: ModelSource | None, preset: str | None, trainable_layers: int | None) -> str:
    if base is None:
        return str(preset)
    return UPPER_LAYERS if trainable_layers else base.family_name


@dataclass(frozen=True)
class Recipe:
    """With a `base`, that is fine-tuned. Without, an RNN-T is trained."""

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
    lora_rank: int | None = None
    minutes: float | None = None
    cut_windows: bool | None = None

    @property
    def method(self) -> Method:
        return METHODS[method_name(self.base, self.preset, self.trainable_layers)]

    def to_dict(self) -> dict[str, Any]:
        """A checkpoint's signature covers these, in this order."""
        kept = {key: own for key, own in vars(self).items() if own or key not in _SINCE_VERSION_2}
        settings = plain(kept)
        return {"model": settings.pop("base"), **settings}
