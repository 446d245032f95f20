"""Which systems can be told apart, for everyone and within each cohort.

Every claim that one system differs from another shares one 5% risk: half for the order, and half
for the cohorts' leaders and trends.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import comb

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Measure
from fairhear.cohorts.gate.change import Runs
from fairhear.stats.contrast import werr
from fairhear.stats.paired import Counts, Shift
from fairhear.stats.ratio import ALPHA, Estimate
from fairhear.stats.summary import holm

ORDER_RISK = 0.5


@dataclass(frozen=True, eq=False)
class Contest:
    """The systems on the same rows. `own` names the columns that chose those."""

    systems: Mapping[str, Measure]
    rows: Mask
    own: Collection[str] = ()

    @cached_property
    def wers(self) -> dict[str, float]:
        """Lowest first, and none if the rows have no words."""
        rates = {name: errors.side(self.rows).rate for name, errors in self.systems.items()}
        known = [(name, rate) for name, rate in rates.items() if rate is not None]
        return dict(sorted(known, key=lambda each: each[1])) if len(known) == len(rates) else {}

    @cached_property
    def is_judged(self) -> bool:
        return bool(self.wers) and self.p_value(*list(self.wers)[:2]) is not None

    def p_value(self, one: str, other: str) -> float | None:
        """Paired over speakers, and over recordings where they share them. None for too few."""
        shifts = [Shift.between(counts[one], counts[other]) for counts in self._counts]
        return max(each.p_value for each in shifts if each) if all(shifts) else None

    def differ(self, one: str, other: str, level: float) -> bool:
        p_value = self.p_value(one, other)
        return p_value is not None and p_value <= level

    def change(self, before: str, after: str) -> Estimate:
        """+0.1 where the second makes a tenth more errors."""
        return Estimate.widest(werr(each[before], each[after]) for each in self._counts).negated()

    @cached_property
    def _counts(self) -> list[dict[str, Counts]]:
        first = next(iter(self.systems.values()))
        return [
            {name: Runs().counts(errors, self.rows, unit) for name, errors in self.systems.items()}
            for unit in first.units.within(self.rows & first.known, self.own)
        ]


@dataclass(frozen=True)
class Pair:
    """`first` has the lower WER. `p_value` is corrected, and None with too few speakers."""

    first: str
    second: str
    p_value: float | None

    @property
    def separated(self) -> bool:
        return self.p_value is not None and self.p_value <= ALPHA

    def to_dict(self) -> dict[str, object]:
        return {**vars(self), "separated": self.separated}


def pairs_of(contest: Contest) -> list[Pair]:
    p_values = {pair: contest.p_value(*pair) for pair in combinations(contest.wers, 2)}
    tested = {pair: p for pair, p in p_values.items() if p is not None}
    corrected = holm([p / ORDER_RISK for p in tested.values()], [1] * len(tested))
    by_pair = dict(zip(tested, corrected, strict=True))
    return [Pair(*pair, by_pair.get(pair)) for pair in p_values]


@dataclass(frozen=True)
class Leader:
    """The system with the lowest WER for a cohort, and those not shown to be behind it."""

    cohort: str
    system: str | None
    tied_with: tuple[str, ...]

    @classmethod
    def of(cls, cohort: str, contest: Contest, risk: float) -> "Leader":
        if not contest.wers:
            return cls(cohort, None, ())
        best, *others = contest.wers
        # The leader was picked by looking at every pair.
        level = risk / comb(len(contest.wers), 2)
        tied = (n for n in others if not (contest.is_judged and contest.differ(best, n, level)))
        return cls(cohort, best, tuple(tied))
