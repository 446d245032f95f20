"""The options of `train`."""

from dataclasses import dataclass
from typing import Annotated

from fairhear.cohorts.options import MaybeCohort
from fairhear.corpus.options import OfCorpus, OtherCorpus
from fairhear.errors import InputError
from fairhear.options import (
    MODELS,
    FilePath,
    ModelName,
    OnDevice,
    Seeded,
    choice,
    number,
    path,
    whole,
)
from fairhear.scoring.options import Normalizing

COHORT, SCHEDULE = "Cohort", "Schedule"
Count = Annotated[int | None, whole(1)]
Part = Annotated[float | None, number("SHARE", 0, below=1), SCHEDULE]


@dataclass(frozen=True, kw_only=True)
class TrainOptions(OfCorpus, Normalizing, Seeded, OnDevice):
    """Fine-tune Whisper, Parakeet or a CTC model, or train an RNN-T from nothing."""

    out: Annotated[FilePath, path("FOLDER")]
    """Where the model goes. Repeat the command to resume."""
    model: ModelName = None
    """Fine-tune this model. Otherwise train an RNN-T."""
    validation: OtherCorpus = None
    """Report the WER on these other speakers."""
    lora_rank: Annotated[int | None, whole(0), MODELS] = None
    """Tune with LoRA, or with 0 whole. Otherwise 16 if the encoder has over 12 layers."""
    trainable_layers: Annotated[Count, MODELS] = None
    """Tune only this many last layers of a CTC model, and its head."""
    cut_windows: Annotated[bool, MODELS] = False
    """Have fairhear run the tuned Whisper unpadded: far faster, but not as transformers runs it."""
    preset: Annotated[str | None, choice("small", "paper"), MODELS] = None
    """The RNN-T's size. Otherwise small."""
    units: Annotated[Count, MODELS] = None
    """The most word pieces for the RNN-T."""
    cohort: Annotated[MaybeCohort, COHORT] = None
    """A condition, as in "age <= 8", or a cohort file."""
    cohort_input: Annotated[bool, COHORT] = True
    """Tell the model whether each speaker is in the cohort."""
    dro: Annotated[bool, COHORT] = False
    """Give more weight to the cohort or to everyone else, whichever has the higher loss."""
    updates: Annotated[Count, SCHEDULE] = None
    """Train for this many batches."""
    epochs: Annotated[float | None, number("N", 0.001), SCHEDULE] = None
    """Or for this many passes over the corpus."""
    minutes: Annotated[float | None, number("N", 0.001), SCHEDULE] = None
    """Fit the schedule into this time, if it would take longer."""
    batch_seconds: Annotated[float | None, number("SECONDS", 1), SCHEDULE] = None
    """Audio in a batch, over all processes."""
    learning_rate: Annotated[float | None, number("RATE", 1e-9, below=1), SCHEDULE] = None
    """At its peak."""
    dropout: Part = None
    """The share of activations dropped."""
    mask: Part = None
    """The share of the input masked."""
    warp: Part = None
    """Scale the frequencies by up to this share. Not for CTC models."""
    precision: Annotated[str, choice("auto", "bfloat16", "float32"), SCHEDULE] = "auto"
    """auto is bfloat16 where that is faster."""
    checkpoint_seconds: Annotated[float, number("SECONDS", 0), SCHEDULE] = 120
    """The time between checkpoints."""

    def check_together(self) -> None:
        if self.updates is not None and self.epochs is not None:
            raise InputError("Give --updates or --epochs, not both.")
        if self.dro and self.cohort is None:
            raise InputError("--dro weights a cohort against everyone else. Give --cohort.")
        if self.trainable_layers and self.lora_rank:
            raise InputError("Give --trainable-layers or --lora-rank, not both.")
        for name in ("trainable_layers", "lora_rank", "cut_windows"):
            if self.model is None and getattr(self, name):
                flag = name.replace("_", "-")
                raise InputError(f"--{flag} is for fine-tuning. Name a model with --model.")
        for name in ("preset", "units"):
            if self.model is not None and getattr(self, name) is not None:
                raise InputError(f"--{name} is for the RNN-T. Leave out either it or --model.")
