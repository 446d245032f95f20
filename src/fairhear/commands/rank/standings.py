"""From each system's errors to its place and its gaps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from fairhear.cohorts.evidence import Evidence, Measure, split
from fairhear.cohorts.files import file_names
from fairhear.cohorts.gaps.adjustment import Conditions
from fairhear.cohorts.gaps.candidates import Candidate
from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.gaps.judging import Judged, judge_gaps
from fairhear.cohorts.gaps.measure import measure_cohorts
from fairhear.cohorts.gate.gate import EVERYONE
from fairhear.cohorts.terms.errors import TermErrors
from fairhear.cohorts.verdicts import unclear_blanks
from fairhear.commands.rank.order import ORDER_RISK, Contest, Leader, Pair, pairs_of
from fairhear.commands.rank.result import Cell, Ranked
from fairhear.commands.rank.trends import Trend
from fairhear.errors import first_few
from fairhear.notes import Note
from fairhear.stats.ratio import ALPHA, Estimate

# The verdicts on gaps have a 5% risk of their own: half over all systems, and half for each.
_SHARED_RISK = 0.5


@dataclass(frozen=True, eq=False)
class Standings:
    """`together` has the mean of the systems' errors."""

    errors: Mapping[str, Measure]
    terms: Mapping[str, TermErrors]
    together: Evidence
    candidates: Sequence[Candidate]
    blanks: pl.DataFrame
    releases: bool
    seed: int

    @cached_property
    def shared(self) -> tuple[Cohort, ...]:
        evidence, conditions = self.together, Conditions(self.together, None, ())
        cohorts = measure_cohorts(
            evidence, self.candidates, conditions, self.blanks, self.seed, _SHARED_RISK
        )
        terms = TermErrors.mean(list(self.terms.values()))
        return tuple(
            replace(each, file=file, terms=terms.within(split(each.member)[0], each.rule.columns))
            for each, file in zip(cohorts, file_names(c.name for c in cohorts), strict=True)
        )

    @cached_property
    def pairs(self) -> tuple[Pair, ...]:
        pairs = pairs_of(self._everyone)
        filled = ~self.together.table["id"].is_in(self.blanks["id"].implode()).to_numpy()
        if not filled[self._everyone.rows].all():
            without = pairs_of(replace(self._everyone, rows=self._everyone.rows & filled))
            for one, other in _separated(pairs) ^ _separated(without):
                words = (_in_words(one, other, each) for each in (pairs, without))
                raise unclear_blanks(self.blanks, f"{one} against {other}", *words)
        return tuple(pairs)

    def systems(self) -> tuple[Ranked, ...]:
        evidence = [self.together.with_errors(errors) for errors in self.errors.values()]
        judged = judge_gaps(evidence, self.candidates, self.blanks, self.seed, 1 - _SHARED_RISK)
        by_system = dict(zip(self.errors, judged, strict=True))
        return tuple(self._ranked(name, by_system[name]) for name in self._everyone.wers)

    def leaders(self) -> tuple[Leader, ...]:
        contests = zip(self.shared, self._contests, strict=True)
        return tuple(Leader.of(cohort.name, each, self._risk_of_each) for cohort, each in contests)

    def trends(self) -> tuple[Trend, ...] | None:
        if not self.releases:
            return None
        return Trend.of(EVERYONE, self._everyone, None, self._risk_of_each), *(
            Trend.of(cohort.name, contest, split(cohort.member)[1], self._risk_of_each)
            for cohort, contest in zip(self.shared, self._contests, strict=True)
            if contest.wers
        )

    def notes(self) -> Iterator[Note]:
        if not any(errors.runaways.any() for errors in self.errors.values()):
            return
        capped = {name: errors.with_runaways_capped() for name, errors in self.errors.items()}
        others = pairs_of(replace(self._everyone, systems=capped))
        turned = sorted({(min(p), max(p)) for p in _separated(self.pairs) ^ _separated(others)})
        if turned:
            named = first_few([f"{a} is {_in_words(a, b, others)} {b}" for a, b in turned])
            yield Note(
                "order-turns-on-runaways",
                "The order turns on a few runaway outputs, far longer than the speech. With their "
                f"errors capped, {named}.",
            )

    @cached_property
    def _everyone(self) -> Contest:
        return Contest(self.errors, self.together.outcome.known)

    @cached_property
    def _contests(self) -> list[Contest]:
        return [Contest(self.errors, split(c.member)[0], c.rule.columns) for c in self.shared]

    @cached_property
    def _risk_of_each(self) -> float:
        """For one cohort's leader, or for one trend."""
        judged = sum(contest.is_judged for contest in self._contests)
        return ALPHA * (1 - ORDER_RISK) / max(judged + self.releases * (judged + 1), 1)

    def _ranked(self, name: str, judged: Sequence[Judged]) -> Ranked:
        of_cohort = {each.rule.name: one for each, one in zip(self.candidates, judged, strict=True)}
        order, apart = list(self._everyone.wers), self._apart
        own = self.errors[name]
        words, errors = _counts(own)
        return Ranked(
            name,
            words,
            errors,
            float(own.events[own.runaways].sum()) / max(errors, 1),
            Estimate(0.0) if name == order[0] else self._everyone.change(order[0], name),
            worse_than=tuple(other for other in order if (other, name) in apart),
            tied_with=tuple(
                o for o in order if o != name and apart.isdisjoint({(o, name), (name, o)})
            ),
            better_than=tuple(other for other in order if (name, other) in apart),
            cohorts=tuple(self._cell(name, each, of_cohort[each.name]) for each in self.shared),
            terms=self.terms[name].overall(),
        )

    @cached_property
    def _apart(self) -> set[tuple[str, str]]:
        return _separated(self.pairs)

    def _cell(self, system: str, cohort: Cohort, judged: Judged) -> Cell:
        inside = split(cohort.member)[0]
        return Cell(
            cohort.name,
            cohort.speakers,
            *_counts(self.errors[system].only(inside)),
            Estimate.of(judged.ratio),
            judged.verdict.verdict,
            judged.verdict.p_value,
            judged.without_runaways,
            self.terms[system].within(inside, cohort.rule.columns),
        )


def _counts(errors: Measure) -> tuple[int, int]:
    """Words, then errors."""
    return int(np.sum(errors.exposure[errors.known])), int(np.sum(errors.events[errors.known]))


def _separated(pairs: Sequence[Pair]) -> set[tuple[str, str]]:
    return {(pair.first, pair.second) for pair in pairs if pair.separated}


def _in_words(one: str, other: str, pairs: Sequence[Pair]) -> str:
    apart = _separated(pairs)
    if (one, other) in apart:
        return "better than"
    return "worse than" if (other, one) in apart else "tied with"
