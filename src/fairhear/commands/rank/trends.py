"""How each cohort has fared from one release to the next."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from fairhear.arrays import Mask
from fairhear.cohorts.gate.change import GapChange, Runs
from fairhear.cohorts.verdicts import NO_EVIDENCE, TOO_FEW
from fairhear.commands.rank.order import Contest
from fairhear.options import plain
from fairhear.stats.ratio import Estimate

IMPROVED, WORSENED = "improved", "worsened"


@dataclass(frozen=True)
class Step:
    before: str
    after: str
    change: Estimate
    """In errors: -0.1 is a tenth fewer."""
    verdict: str

    @classmethod
    def of(cls, contest: Contest, before: str, after: str, level: float) -> "Step":
        verdict = NO_EVIDENCE if contest.is_judged else TOO_FEW
        if contest.is_judged and contest.differ(before, after, level):
            verdict = WORSENED if contest.wers[after] > contest.wers[before] else IMPROVED
        return cls(before, after, contest.change(before, after), verdict)

    def to_dict(self) -> dict[str, Any]:
        change = {"change": self.change.value, "change_interval": plain(self.change.interval)}
        return {**vars(self), **change}


@dataclass(frozen=True)
class Trend:
    name: str
    wers: tuple[float, ...]
    whole: Step
    """From the first release to the last."""
    steps: tuple[Step, ...]
    gap_trend: str | None
    """`narrowed` or `widened` over the whole, if that is shown."""

    @classmethod
    def of(cls, name: str, contest: Contest, outside: Mask | None, risk: float) -> "Trend":
        """`outside` has everyone else's rows, unless the contest is everyone's."""
        names = list(contest.systems)
        level = risk / (len(names) + 1)
        first, last, gap_trend = names[0], names[-1], None
        if outside is not None and contest.is_judged:
            old, new = contest.systems[first], contest.systems[last]
            if old.side(outside).rate is not None:
                gap = GapChange(old, new, contest.rows, outside, Runs(), contest.own)
                gap_trend = gap.trend(level)
        return cls(
            name,
            tuple(contest.wers[each] for each in names),
            Step.of(contest, first, last, level),
            tuple(Step.of(contest, *pair, level) for pair in pairwise(names)),
            gap_trend,
        )

    def to_dict(self) -> dict[str, Any]:
        more = {"wers": list(self.wers), "steps": plain(self.steps), "gap_trend": self.gap_trend}
        return {"name": self.name, **self.whole.to_dict(), **more}
