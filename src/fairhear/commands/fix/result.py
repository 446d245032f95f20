"""The result of `fix`."""

from dataclasses import dataclass, field
from typing import Any

from fairhear.cohorts.gate.outcomes import CohortOutcome, SystemOutcome
from fairhear.commands.compare.result import Comparison
from fairhear.commands.fix.preserved import Preservation
from fairhear.commands.train.once import Finished
from fairhear.notes import Note
from fairhear.options import plain
from fairhear.result import Result, attributes

MERGED, ROUTED = "merged", "routed"


@dataclass(frozen=True)
class Amount:
    speakers: int
    utterances: int
    hours: float


@dataclass(frozen=True, eq=False)
class Fix(Result):
    """`comparison` sets the new model against the base, on the test speakers."""

    command = "fix"

    comparison: Comparison = field(repr=False)
    capped: SystemOutcome = field(repr=False)
    """The same, with the errors of runaway outputs capped."""
    preserved: Preservation | None
    tuned_share: float | None
    """Of a merged model's weights."""
    blank_penalty: float
    routed: dict[str, float] | None
    """The share of the clips that went to the new weights: `bottom`, `top`, `preserved`."""
    speech: dict[str, Amount]
    """What was trained on: `cohort`, of which `taught`, `others`, `preserved`; and `validation`."""
    training: Finished = field(repr=False)
    model: str
    out: str
    not_checked: tuple[Note, ...] = ()
    to_try: tuple[Note, ...] = ()

    @property
    def kind(self) -> str:
        """`merged`, one model that transformers loads, or `routed`."""
        return ROUTED if self.tuned_share is None else MERGED

    @property
    def outcome(self) -> SystemOutcome:
        return self.comparison.candidates[0]

    @property
    def cohort(self) -> CohortOutcome:
        return self.outcome.cohorts[0]

    @property
    def gain_shown(self) -> bool:
        """The cohort's errors are shown to fall, and not only for a few runaway outputs."""
        intervals = (each.cohorts[0].bottom.werr.interval for each in (self.outcome, self.capped))
        return all(interval is not None and interval[0] > 0 for interval in intervals)

    @property
    def passed(self) -> bool:
        is_preserved = self.preserved is None or self.preserved.passed
        return self.gain_shown and self.comparison.passed and is_preserved

    @property
    def gap_points(self) -> tuple[float, float]:
        """The cohort's WER less everyone else's, before and after."""
        ours, theirs = self.cohort.bottom, self.cohort.top
        return (ours.baseline_wer or 0) - (theirs.baseline_wer or 0), ours.wer - theirs.wer

    def figures(self) -> dict[str, Any]:
        before, after = self.gap_points
        trained = ("updates", "planned_updates", "seconds", "parameters", "resumed_at", "settings")
        return {
            **attributes(self, "passed", "gain_shown", "kind", "model"),
            "cohort": self.cohort.name,
            **attributes(self.outcome, "bottom_werr", "top_werr", "gap"),
            "baseline_gap": self.cohort.baseline_gap,
            "gap_reduction": self.cohort.gap_reduction.value,
            "gap_points": {"before": before, "after": after},
            **attributes(self, "comparison", "capped", "preserved", "tuned_share", "routed"),
            "blank_penalty": self.blank_penalty,
            "speech": plain(self.speech),
            "training": attributes(self.training, *trained),
            "not_checked": [str(note) for note in self.not_checked],
            "to_try": [str(note) for note in self.to_try],
            "out": self.out,
        }
