"""The findings of a valuation in plain words, the same in the terminal and in the report."""

from collections.abc import Iterator

import polars as pl

from fairhear.commands.value.result import Values
from fairhear.errors import counted
from fairhear.report.figures import length, rate
from fairhear.table import has_speakers

_NAMED_COHORTS = 3
_FEWEST_LISTED = 5
_HEAVIER = 2


def headline(result: Values) -> str:
    harmful = result.harmful()
    return (
        f"Of {counted(result.valued, 'utterance')}, {harmful:,} "
        f"{'does' if harmful == 1 else 'do'} the proxy model more harm than good."
    )


def findings(result: Values) -> Iterator[str]:
    kind = {"phones": "phone", "tokens": "token"}.get(result.settings["labels"], "label")
    others = "speakers" if has_speakers(result.utterances) else "utterances"
    yield (
        f"The proxy gives the right {kind} to {rate(result.proxy_accuracy)} of "
        f"{counted(result.checks.height, 'frame')} from {others} it has not heard "
        f"({rate(result.speech_accuracy)} without silence)."
    )
    tuned = "" if result.tuning is None else ", tuned on held-out speakers"
    yield (
        f"It learnt from {counted(result.frames.height, 'frame')}, {length(result.hours)} of "
        f"speech, with K = {result.k}{tuned}."
    )
    if result.cohort:
        inside = pl.col("in_cohort")
        yield (
            f"For {result.cohort.name} its accuracy is {rate(result.accuracy(inside))}, against "
            f"{rate(result.accuracy(~inside))} for the rest. Harmful to that cohort: "
            f"{counted(result.harmful('cohort_value'), 'utterance')}."
        )
    if result.mode == "fast":
        yield f"The values are approximate. {_agreement(result)}"


def _agreement(result: Values) -> str:
    found = result.agreement
    if found is None or found.rank_correlation is None:
        return "The sample was too small to measure how closely they follow exact ones."
    return (
        f"On a sample of {counted(found.players, 'frame')}, their rank correlation with exact "
        f"ones is {found.rank_correlation:.3f}, and {rate(found.same_sign)} have the same sign."
    )


def heavy_burdens(result: Values) -> Iterator[str]:
    """The cohorts on which the review list falls most. These are counts, not a test."""
    heavy = [
        each
        for each in result.burdens
        if each.listed >= _FEWEST_LISTED
        and each.rest_rate is not None
        and (each.rate or 0) > _HEAVIER * each.rest_rate
    ]
    for each in sorted(heavy, key=lambda each: -(each.rate or 0))[:_NAMED_COHORTS]:
        yield (
            f"The list has {rate(each.rate)} of the utterances of {each.rule.name}, and "
            f"{rate(each.rest_rate)} of the rest. Listen first: that speech may only be harder."
        )
    if result.burdens and not heavy:
        yield f"The list falls heavily on none of {counted(len(result.burdens), 'cohort')}."
