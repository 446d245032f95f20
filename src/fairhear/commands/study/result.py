"""The result of a study."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import polars as pl

from fairhear.commands.compare.result import Comparison
from fairhear.commands.rebalance.teacher_check import TeacherCheck
from fairhear.result import Result


@dataclass(frozen=True)
class Run:
    """One arm with one seed. `share` is the cohort's, of the hours trained on."""

    arm: str
    seed: int
    model: str
    updates: int
    hours: float
    share: float
    left_out: dict[str, int]
    bottom_wer: float | None
    top_wer: float | None
    details: dict[str, float]
    """What its steps measured, such as the WER of the teacher's labels."""


@dataclass(frozen=True, eq=False)
class Study(Result):
    """`comparison` pools the seeds, and its intervals allow for them differing."""

    command = "study"

    title: str
    comparison: Comparison
    capped: Comparison
    """The same, with the errors of runaway outputs capped."""
    elsewhere: Comparison | None
    runs: tuple[Run, ...]
    hypotheses: pl.DataFrame = field(repr=False)
    speakers: dict[int, dict[str, dict[str, int]]]
    """For each seed and role, how many are in the cohort and outside it."""
    teacher_checks: dict[int, TeacherCheck]
    """For each seed, if the file asks for them."""
    out: str | None

    def runs_of(self, arm: str) -> list[Run]:
        return [run for run in self.runs if run.arm == arm]

    def mean(self, arm: str, figure: str) -> float:
        return float(np.mean([getattr(run, figure) for run in self.runs_of(arm)]))

    def _arm(self, number: int) -> dict[str, Any]:
        system = self.comparison.systems[number]
        cohort = system.cohorts[0]
        return system.to_dict() | {
            "capped": self.capped.systems[number].cohorts[0].to_dict(),
            "elsewhere": self.elsewhere and self.elsewhere.systems[number].overall.to_dict(),
            "bottom_wer": cohort.bottom.wer,
            "top_wer": cohort.top.wer,
            "hours": self.mean(system.name, "hours"),
            "share": self.mean(system.name, "share"),
            "runs": [asdict(run) for run in self.runs_of(system.name)],
        }

    def figures(self) -> dict[str, Any]:
        return {
            "title": self.title,
            "cohort": self.comparison.baseline.cohorts[0].name,
            "arms": [self._arm(number) for number in range(len(self.comparison.systems))],
            "speakers": {str(seed): roles for seed, roles in self.speakers.items()},
            "teacher_checks": {str(s): check.to_dict() for s, check in self.teacher_checks.items()},
            "out": self.out,
        }
