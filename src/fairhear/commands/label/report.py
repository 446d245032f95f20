"""The terminal summary of `fairhear label`."""

from fairhear.cohorts.rules import ClassifierRule
from fairhear.commands.label.result import Labelling
from fairhear.errors import counted
from fairhear.report.terminal import print_lines


def summarise(result: Labelling) -> None:
    lines = [
        f"{result.rule.name}: {counted(result.speakers(True), 'speaker')} in the cohort, "
        f"{result.speakers(False):,} among everyone else, {result.speakers(None):,} unknown.",
        *result.notes,
    ]
    if result.seen_before and isinstance(result.rule, ClassifierRule):
        lines.append(
            f"The classifier learnt the labels of {result.seen_before:,} of these speakers, and "
            "may repeat their errors. To relabel them, use `fairhear classify --relabel`."
        )
    elif result.seen_before:
        lines.append(
            f"The cohort was found on {result.seen_before:,} of these speakers, "
            "so a gap measured on them would be overstated."
        )
    if result.out:
        lines.append(f"Wrote {result.out}, with the column {result.column}.")
    print_lines(lines)
