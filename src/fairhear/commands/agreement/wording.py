"""Transcribers' agreement in plain words, for the report."""

from collections.abc import Iterator, Mapping
from typing import Any

from fairhear.cohorts.verdicts import TOO_FEW, WORSE
from fairhear.commands.agreement.cohorts import CohortAgreement
from fairhear.commands.agreement.result import Agreement
from fairhear.errors import counted
from fairhear.report.figures import rate, with_span

_NAMED = 3


def headline(result: Agreement) -> str:
    return f"Two transcribers differ in {rate(result.word_disagreement)} of the words."


def findings(result: Agreement) -> Iterator[str]:
    worse = [each for each in result.cohorts if each.word_increase.judged.verdict == WORSE]
    for each in sorted(worse, key=graveness)[:_NAMED]:
        yield (
            f"They differ more for {each.name}: {rate(each.cohort.word_disagreement)} against "
            f"{rate(each.rest.word_disagreement)}, a gap of {with_span(each.word_increase.gap)}."
        )
    if result.cohorts and not worse:
        yield "No cohort is shown to have more words in dispute. That is no proof of equality."
    yield (
        f"Over {counted(result.utterances, 'utterance')}, two transcripts differ somewhere "
        f"{rate(result.pdr)} of the time (PDR)."
    )
    if result.wer is not None:
        yield f"The recogniser's WER is {rate(result.wer)}."
    yield outcomes(result)


def outcomes(result: Agreement) -> str:
    majority, adjudicated, still_open = result.outcomes.values()
    return (
        f"Transcripts: {majority:,} by majority, {adjudicated:,} adjudicated, {still_open:,} open."
    )


def graveness(cohort: CohortAgreement) -> tuple[bool, bool, float]:
    verdict = cohort.word_increase.judged.verdict
    return verdict != WORSE, verdict == TOO_FEW, -(cohort.word_increase.estimate or 0)


def rate_of(pair: Mapping[str, Any], cohort: CohortAgreement) -> str:
    same = (p for p in cohort.pairs if (p["first"], p["second"]) == (pair["first"], pair["second"]))
    return rate(next((each["word_disagreement"] for each in same), None))
