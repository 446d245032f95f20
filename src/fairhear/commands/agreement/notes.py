"""What else may explain the figures of `agreement`."""

from collections.abc import Iterator, Sequence

import polars as pl

from fairhear.cohorts.files import seen_speakers
from fairhear.cohorts.rules import Rule
from fairhear.cohorts.verdicts import BETTER, WORSE
from fairhear.commands.agreement.cohorts import CohortAgreement, Figures
from fairhear.notes import Note

_NEAR_CEILING = 0.85
_LENGTHS_DIFFER = 1.25


def cautions(overall: Figures, comparisons: Sequence[CohortAgreement]) -> Iterator[Note]:
    if (overall.tally.pdr or 0) > _NEAR_CEILING:
        yield Note(
            "pdr-near-ceiling",
            "PDR is near its ceiling of 100%, where it says little about cohorts. "
            "Two transcripts disagree if they differ in a single word, so go by the words.",
        )
    for comparison in comparisons:
        ours, theirs = comparison.cohort.mean_length, comparison.rest.mean_length
        change = comparison.pdr_increase.estimate
        if ours and theirs and change and comparison.pdr_increase.judged.verdict in (WORSE, BETTER):
            longer = ours / theirs if change > 0 else theirs / ours
            if longer > _LENGTHS_DIFFER:
                yield Note(
                    "lengths-differ",
                    f"{comparison.name} has {ours:.1f} words an utterance, and everyone else "
                    f"{theirs:.1f}. Length alone may explain the difference in PDR.",
                )


def overlaps(rules: Sequence[Rule], table: pl.DataFrame) -> Iterator[Note]:
    for rule in rules:
        if shared := len(seen_speakers(rule, table)):
            yield Note(
                "cohort-seen-before",
                f"The cohort {rule.name} was found on {shared:,} of these speakers. "
                "If it was chosen for its errors, its gaps here are overstated.",
            )
