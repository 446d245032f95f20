"""The result of training."""

from dataclasses import dataclass, field
from typing import Any

from fairhear.ledger import Ledger
from fairhear.models.source import FORMAT_VERSION
from fairhear.result import Result, attributes


@dataclass(frozen=True, eq=False)
class Training(Result):
    """`sides` and `validation` are keyed by `all`, and with a cohort `bottom`, `top`, `unknown`."""

    command = "train"
    format_version = FORMAT_VERSION

    sides: dict[str, dict[str, Any]]
    """The utterances, speakers and hours trained on, and how many rows were left out."""
    kind: str
    """rnnt, ctc, whisper or parakeet."""
    updates: int
    planned_updates: int
    """More than `updates` if the minutes ran short."""
    seconds: float
    """Spent on the updates."""
    parameters: int
    """Those that were trained."""
    losses: list[float] = field(repr=False)
    """Per second of audio, over each of up to 100 equal stretches of the run."""
    cohort_weight: float | None
    """With `dro`, the cohort's share of the loss at the end."""
    resumed_at: int | None
    processes: int
    out: str
    is_partial: bool
    """Of the processes that Accelerate launches, only the first has the whole result."""
    validation: dict[str, float | None] | None = None
    base_validation: dict[str, float | None] | None = None
    """The same for the model that was fine-tuned."""
    validation_ledger: Ledger = field(default_factory=Ledger, repr=False)

    def figures(self) -> dict[str, Any]:
        return {
            "utterances": self.sides["all"]["utterances"],
            "hours": self.sides["all"]["hours"],
            "loss": self.losses[-1],
            "validation_wer": self.validation,
            "base_validation_wer": self.base_validation,
            "validation_ledger": self.validation_ledger.to_list(),
            **attributes(self, "sides", "updates", "parameters", "losses", "cohort_weight"),
            **attributes(self, "kind", "planned_updates", "seconds"),
            **attributes(self, "resumed_at", "processes", "out"),
        }
