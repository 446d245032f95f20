"""The result of training."""

from dataclasses import dataclass, field
from typing import Any

import fairhear
from fairhear.ledger import Ledger
from fairhear.models.source import FORMAT_VERSION
from fairhear.result import notebook_view


@dataclass(frozen=True, eq=False)
class Training:
    """`sides` and `validation` are keyed by `all`, and with a cohort `bottom`, `top`, `unknown`."""

    sides: dict[str, dict[str, Any]]
    """The utterances, speakers and hours trained on, and how many rows were left out."""
    updates: int
    parameters: int
    """Those that were trained."""
    losses: list[float] = field(repr=False)
    """Per second of audio, over each of up to 100 equal stretches of the run."""
    cohort_weight: float | None
    """With `dro`, the bottom cohort's share of the loss at the end."""
    validation: dict[str, float | None] | None
    base_validation: dict[str, float | None] | None
    """The same for the model that was fine-tuned."""
    resumed_at: int | None
    processes: int
    ledger: Ledger = field(repr=False)
    validation_ledger: Ledger = field(repr=False)
    notes: tuple[str, ...]
    settings: dict[str, Any]
    out: str

    _repr_html_ = notebook_view("train")

    def to_dict(self) -> dict[str, Any]:
        return {
            "kind": "ctc" if self.settings["model"] else "rnnt",
            "utterances": self.sides["all"]["utterances"],
            "hours": self.sides["all"]["hours"],
            "sides": self.sides,
            "updates": self.updates,
            "parameters": self.parameters,
            "loss": self.losses[-1],
            "losses": self.losses,
            "cohort_weight": self.cohort_weight,
            "validation_wer": self.validation,
            "base_validation_wer": self.base_validation,
            "resumed_at": self.resumed_at,
            "processes": self.processes,
            "left_out": self.ledger.counts(),
            "ledger": self.ledger.to_list(),
            "validation_ledger": self.validation_ledger.to_list(),
            "notes": list(self.notes),
            "settings": self.settings,
            "out": self.out,
            "version": fairhear.__version__,
            "format_version": FORMAT_VERSION,
        }
