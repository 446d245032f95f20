"""Keywords and entities beside a gate's outcomes."""

from collections.abc import Sequence
from dataclasses import replace

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import split
from fairhear.cohorts.gate.change import Change, Runs
from fairhear.cohorts.gate.gate import Group
from fairhear.cohorts.gate.outcomes import CohortOutcome, SystemOutcome
from fairhear.cohorts.terms.errors import TermErrors
from fairhear.cohorts.terms.rates import TermRates
from fairhear.stats.ratio import Estimate


def with_terms(
    outcome: SystemOutcome, groups: Sequence[Group], baseline: TermErrors, own: TermErrors
) -> SystemOutcome:
    """With their rates for everyone and on both sides of each group, and a candidate's change."""
    if not own.measures:
        return outcome
    named = {group.name: group for group in reversed(groups)}

    def changed(rates: TermRates, rows: Mask | None, columns: Sequence[str] = ()) -> TermRates:
        if own is baseline:
            return rates
        changes = dict.fromkeys(own.measures, Estimate())
        for kind, old in baseline.measures.items():
            new = own.measures[kind]
            if (both := old.known & new.known & (True if rows is None else rows)).any():
                changes[kind] = Change(old, new, both, Runs(), columns).werr.negated()
        return rates.against("change", changes)

    def extended(cohort: CohortOutcome) -> CohortOutcome:
        group = named[cohort.name]
        bottom, top = (
            replace(side, terms=changed(own.within(rows, group.columns), rows, group.columns))
            for side, rows in zip((cohort.bottom, cohort.top), split(group.member), strict=True)
        )
        return replace(cohort, bottom=bottom, top=top)

    return replace(
        outcome,
        overall=replace(outcome.overall, terms=changed(own.overall(), None)),
        cohorts=tuple(map(extended, outcome.cohorts)),
        screened=tuple(map(extended, outcome.screened)),
    )
