"""The findings of `value` in plain words, for the terminal and the page."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from fairhear.commands.value.result import Values
from fairhear.errors import counted, first_few
from fairhear.report.figures import length, rate
from fairhear.report.terminal import ledger_lines, print_lines, where_to_look
from fairhear.table import has_speakers

_NAMED_COHORTS = 3
_FEWEST_LISTED = 5
_HEAVIER = 2


def summarise(result: Values) -> None:
    print_lines(_summary(result))


def _summary(result: Values) -> Iterator[str]:
    if shared := result.shared_speakers:
        yield f"In both the corpus and the validation corpus: {first_few(shared)}."
    yield headline(result)
    yield from findings(result)
    yield from ("", *how_many_wrong(result))
    yield "Transcripts to check first (a ranking: the first may well be right):"
    for row in result.suspects.iter_rows(named=True):
        yield f"  {row['id']}  suspicion {row['suspicion']:.3f}  {_where(row)}"
    yield from most_listed_cohorts(result)
    yield ""
    yield from ledger_lines(result.ledger)
    yield from (f"Validation: {line}" for line in ledger_lines(result.validation_ledger))
    yield from result.notes
    if result.out:
        yield f"Review list, {result.review.height:,} long: {Path(result.out, 'review.csv')}"
        yield from where_to_look(result.out)


def _where(row: dict[str, Any]) -> str:
    span = None if row["start"] is None else f"{row['start']:.2f} to {row['end']:.2f} s"
    word = f'near "{row["word"]}"' if row["word"] else None
    suggestion = f'perhaps "{row["suggestion"]}"' if row["suggestion"] else None
    return ", ".join(filter(None, (span, word, row["left_out"], suggestion)))


def how_many_wrong(result: Values) -> Iterator[str]:
    if not (wrong := result.wrong):
        return
    low, high = (f"{end:.1%}" for end in wrong.interval)
    if wrong.looks_clean:
        yield f"The transcripts look clean: none is shown wrong, and at most about {high} are."
    else:
        yield (
            f"About {wrong.count:,} of {counted(wrong.utterances, 'transcript')} are likely wrong: "
            f"{wrong.share:.1%} ({low} to {high})."
        )
    if wrong.count > result.review.height:
        yield f"That is more than are listed. For a list that long, give --review {high}."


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
            f"{rate(result.accuracy(~inside))} for everyone else. Harmful to that cohort: "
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


def most_listed_cohorts(result: Values) -> Iterator[str]:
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
            f"{rate(each.rest_rate)} of everyone else's. Listen first: it may only be harder."
        )
    if result.burdens and not heavy:
        yield f"The list falls heavily on none of {counted(len(result.burdens), 'cohort')}."
