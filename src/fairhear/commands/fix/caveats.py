"""What a fix has not checked, and what to try when it has not passed."""

from collections.abc import Iterator

import polars as pl

from fairhear.cohorts.gate.outcomes import INCONCLUSIVE, PASSED, WORSE
from fairhear.commands.fix.result import MERGED, Fix
from fairhear.notes import Note
from fairhear.report.figures import length

_MANY_SHARED = 0.05
_LITTLE_HOURS = 0.25
_SMALL_GAIN = 0.05
_FEW_ROUTED = 0.8


def not_checked(result: Fix, trained_on: pl.Series, tested_on: pl.Series) -> Iterator[Note]:
    """Given the transcripts of both."""
    preserved = result.preserved
    if result.kind == MERGED:
        text = "Speech unlike both the corpus and --preserve. Tuning can double its errors."
    elif preserved:
        text = "Speech unlike both the corpus and --preserve. The router is made to leave it alone."
    else:
        text = (
            "Speech from elsewhere. The router is made to leave it alone; --preserve checks that."
        )
    yield Note("other-speech", text)
    if preserved and not preserved.has_transcripts:
        text = "Whether the changed words of the preserved speech are right: it has no transcripts."
        yield Note("preserved-untranscribed", text)
    elif preserved and preserved.passed and preserved.outcome.verdict != PASSED:
        text = "That the preserved speech stays within the margin: it has too few speakers to show."
        yield Note("preserved-inconclusive", text)
    seen, asked = (
        texts.str.to_lowercase().str.replace_all(r"\W", "") for texts in (trained_on, tested_on)
    )
    if (shared := asked.is_in(seen.implode()).sum() / len(asked)) > _MANY_SHARED:
        text = f"New sentences alone: {shared:.0%} of the test's were trained on, in other voices."
        yield Note("sentences-shared", text)
    yield Note("one-training", "Luck in training. The intervals are for this model, over speakers.")


def to_try(result: Fix) -> Iterator[Note]:
    if result.passed:
        return
    verdicts = {side.verdict for side in result.outcome.gated}
    gain = result.capped.cohorts[0].bottom.werr.value or 0
    if result.preserved and not result.preserved.passed:
        yield Note("preserve-more", "Give more speech, from more speakers, as --preserve.")
    if result.kind == MERGED:
        yield Note("route", "Leave out --preserve for a routed model, which changes less.")
    if WORSE in verdicts:
        yield Note("add-harmed", "Add transcribed speech of those who got worse to the corpus.")
    if not result.gain_shown:
        yield from _for_more_gain(result, gain)
    if INCONCLUSIVE in verdicts or (gain > _SMALL_GAIN and not result.gain_shown):
        wider = ", or allow a wider --margin" if INCONCLUSIVE in verdicts else ""
        text = f"Give more speakers as --test, to narrow the intervals{wider}."
        yield Note("more-test-speakers", text)


def _for_more_gain(result: Fix, gain: float) -> Iterator[Note]:
    training, cohort = result.training, result.speech["cohort"]
    if training.updates < training.planned_updates:
        needed = training.seconds * training.planned_updates / training.updates / 60
        yield Note(
            "more-minutes", f"Give it the time for all its updates: --minutes {needed + 1:.0f}."
        )
    if result.routed and result.routed["bottom"] < _FEW_ROUTED:
        text = f"Only {result.routed['bottom']:.0%} of the cohort's test clips got the new weights."
        yield Note("few-routed", f"{text} Train on speech recorded as the test's was.")
    if result.speech["taught"].hours > cohort.hours / 2:
        yield Note(
            "better-teacher", "Try a better --teacher, or have some of the pool transcribed."
        )
    if cohort.hours < _LITTLE_HOURS or gain <= _SMALL_GAIN:
        text = f"Add speech of the cohort to its {length(cohort.hours)}"
        yield Note("more-speech", f"{text}: transcribed, or as --pool with a --teacher.")
