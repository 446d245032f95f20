"""The HTML report of a comparison. It holds nobody's voice, sentences or id."""

from dataclasses import dataclass

from fairhear.commands.compare import wording
from fairhear.commands.compare.result import Comparison
from fairhear.report.page import aliases_of, render_page, settings_rows

_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1)


@dataclass(frozen=True)
class ChangeAxis:
    low: float
    high: float

    @classmethod
    def around(cls, result: Comparison) -> "ChangeAxis":
        sides = [side for each in result.candidates for side in each.gated]
        changes = map(wording.error_change, sides)
        ends = [min(end or 0, 1) for each in changes for end in each.interval or [each.value]]
        low, high = min([-0.01, *ends]), max([result.settings["margin"], 0.01, *ends])
        return cls(low - (high - low) / 12, high + (high - low) / 12)

    def place(self, change: float) -> float:
        """In percent of the width. A value off the scale is at its edge."""
        return round(100 * min((change - self.low) / (self.high - self.low), 1), 1)

    @property
    def ticks(self) -> list[float]:
        step = next(step for step in _STEPS if self.high - self.low < 5.5 * step)
        return [n * step for n in range(-6, 7) if 6 < self.place(n * step) < 94]


def render(result: Comparison) -> str:
    return render_page(
        "compare/compare.html",
        aliases_of(cohort.rule for cohort in result.cohorts),
        result=result,
        says=wording,
        axis=ChangeAxis.around(result),
        settings=list(settings_rows(result.settings, private=True)),
    )
