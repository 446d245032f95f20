"""Whom the gate looks at: the cohorts and columns named, and all that the labels can form."""

from collections.abc import Iterator, Sequence

import polars as pl

from fairhear.cohorts.evidence import Evidence, Measure
from fairhear.cohorts.gaps.candidates import Candidate, distinct
from fairhear.cohorts.gate.gate import Group
from fairhear.cohorts.gate.outcomes import Role
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.searches.labels import ONE_VALUE, groups_of, label_columns
from fairhear.cohorts.searches.slices import search_slices
from fairhear.errors import InputError, counted, first_few
from fairhear.ledger import Ledger
from fairhear.notes import Note

# A group of fewer rows can lose them all by chance.
_FEWEST_LOST = 10


def named_groups(
    table: pl.DataFrame, rules: Sequence[Rule], columns: Sequence[str], device: str
) -> dict[Rule, Group]:
    found = [Candidate(Role.COHORT, "", rule, rule.label(table, device)) for rule in rules]
    for column in columns:
        if not (groups := _groups_of(table, column)):
            raise InputError(f"--by {column}: every value is unknown, so there is no cohort.")
        found += [Candidate(Role.BY, "", rule, member) for rule, member in groups.items()]
    return {
        each.rule: Group(each.rule.name, each.member, Role(each.source), each.rule.columns)
        for each in distinct(found)
    }


def screened_groups(
    table: pl.DataFrame, systems: Sequence[Measure], named: Sequence[Group], seed: int
) -> tuple[list[Group], dict[str, str]]:
    """Those that an audit would form and nobody named, and why each other column is passed over."""
    columns, skipped = label_columns(table, systems[0])
    flags = [column for column, why in skipped.items() if why == ONE_VALUE]
    found = {r: m for column in (*columns, *flags) for r, m in _groups_of(table, column).items()}
    # Sought in all systems' errors together, since one system's bad luck would pass for harm.
    together = Measure.mean(systems)
    evidence = Evidence(table, None, pl.Series(), together, None)
    for rule in search_slices(evidence, columns, seed)[0]:
        found[rule] = rule.label(table).fill_null(False)

    gated = [group.member for group in named]
    gated += [~group.member for group in named if group.role == Role.COHORT]
    groups = [
        Group(rule.name, member, Role.SCREENED, rule.columns)
        for rule, member in found.items()
        if not member.all() and not any(map(member.equals, gated))
    ]
    covered = {*flags, *(group.label for group in named)}
    return groups, {column: why for column, why in skipped.items() if column not in covered}


def unmeasured(
    groups: Sequence[Group], baseline: Measure, ids: pl.Series, unpaired: Ledger
) -> Iterator[Note]:
    """Tells of groups without a scored row, and refuses one that a system had nothing for."""
    is_unpaired = ids.is_in(unpaired.rows["id"].implode())
    empty = [group for group in groups if not group.member.filter(baseline.known).any()]
    for group in empty:
        if (lost := int(is_unpaired.filter(group.member).sum())) >= _FEWEST_LOST:
            raise InputError(
                f"For {counted(lost, 'row')} of {group.name} a system has no hypothesis, which "
                "leaves none to judge it by. Give --missing empty to score them as silence, or "
                "leave the group out with --where."
            )
    if empty:
        names = first_few([group.name for group in empty])
        text = "Not judged, for having no row that could be scored"
        yield Note(
            "groups-unscored", f"{text}: {names}.", f"{text}: {counted(len(empty), 'group')}."
        )


def _groups_of(table: pl.DataFrame, column: str) -> dict[Rule, pl.Series]:
    """Where a column has one label, such as `dysarthria`, a blank is everyone else."""
    groups = groups_of(table, column)
    return {rule: m.fill_null(False) if len(groups) == 1 else m for rule, m in groups.items()}
