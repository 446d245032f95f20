"""The cohorts that are to be measured."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Evidence
from fairhear.cohorts.files import seen_speakers
from fairhear.cohorts.rules import Rule, column_of
from fairhear.cohorts.searches.census import CensusDetail
from fairhear.cohorts.searches.labels import groups_of
from fairhear.corpus.columns.roles import column_named
from fairhear.notes import Note
from fairhear.options import listed
from fairhear.stats.ratio import Ratio
from fairhear.table import null_unless


@dataclass(frozen=True, eq=False)
class Candidate:
    """A cohort to measure. Candidates of one `family` share a part of the risk of a false alarm."""

    source: str
    family: str
    rule: Rule
    labelled: pl.Series
    eligible: Mask | None = None
    """The rows to measure on, where some had a part in finding the rule."""
    test: Callable[[Evidence, float], Ratio] | None = None
    """For a cohort that the usual test would flatter. It takes the finest p-value needed."""
    census: CensusDetail | None = None

    @classmethod
    def given(cls, rule: Rule, member: pl.Series, table: pl.DataFrame) -> "Candidate":
        """A saved rule is measured on the speakers that it was not found on."""
        seen = seen_speakers(rule, table)
        new = ~table["speaker"].is_in(seen.implode()).to_numpy() if len(seen) else None
        return cls("given", "given", rule, member, new)

    @property
    def member(self) -> pl.Series:
        if self.eligible is None:
            return self.labelled
        return null_unless(pl.Series(self.eligible), self.labelled)


def named_columns(table: pl.DataFrame, option: object) -> list[str]:
    """Those of an option such as `--by`, as the table spells them, each once."""
    found = (column_of(table, column_named(table, name) or name).name for name in listed(option))
    return list(dict.fromkeys(found))


def label_candidates(table: pl.DataFrame, columns: Sequence[str]) -> list[Candidate]:
    return [
        Candidate("label", f"column {column}", rule, member)
        for column in columns
        for rule, member in groups_of(table, column).items()
    ]


def distinct(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Each cohort once, under a name of its own: two audits give their voice cohorts the same."""
    named: dict[str, Candidate] = {}
    for number, each in enumerate(candidates, 1):
        if (name := each.rule.name) in named and not each.labelled.equals(named[name].labelled):
            each = replace(each, rule=replace(each.rule, name=f"{name} (cohort {number})"))
        named.setdefault(each.rule.name, each)
    return list(named.values())


def seen_before(rules: Sequence[Rule], table: pl.DataFrame) -> Iterator[Note]:
    for rule in rules:
        if seen := len(seen_speakers(rule, table)):
            yield Note(
                "cohort-seen-before",
                f"The cohort {rule.name} was found on {seen:,} of these speakers. They would "
                "overstate its gap, so it is measured on the others alone.",
            )
