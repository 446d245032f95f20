"""An audit in plain words, the same in the terminal and in the reports."""

from collections.abc import Iterator, Sequence

from fairhear.cohorts.gaps.cohort import Cohort
from fairhear.cohorts.gaps.failures import WRONG_LANGUAGE
from fairhear.cohorts.units import SPEAKER
from fairhear.commands.audit.result import TO_TRANSCRIBE, Audit
from fairhear.errors import counted
from fairhear.report.figures import change, confusion, rate, span

_NAMED_FINDINGS = 3
_TRACKS_WER = -0.5
_LOST_MORE = 0.2
_NOTABLE_SHARE = 0.01


def shortfall(cohort: Cohort) -> str:
    fewest, needed = min(cohort.units, cohort.rest_units), cohort.speakers_needed or 0
    if not (cohort.speakers or cohort.rest.speakers):
        return "unknown"
    if fewest >= needed:
        return f"needs {needed} with words in their references, in it and outside it"
    count = f"{fewest}" if cohort.counted_in == SPEAKER else counted(fewest, cohort.counted_in)
    who = "everyone else has" if fewest < cohort.units else "has"
    return f"{who} {count}, needs {needed}"


def measure(result: Audit) -> str:
    """What the verdicts rest on."""
    if result.overall is None:
        return "confidence"
    return "WER" if result.overall.unit == "word" else f"WER by {result.overall.unit}"


def level(cohort: Cohort, of_rest: bool = False) -> str:
    side = cohort.rest if of_rest else cohort.totals
    return rate(side.confidence if side.words is None else side.wer)


def headline(result: Audit) -> str:
    judged, worse = result.judged, result.worse
    if not result.cohorts and result.skipped_columns:
        return "No cohorts were compared: no column suits. Name one with --by."
    if not result.cohorts:
        return "No cohorts were compared: there is no metadata or voice to split the speakers by."
    if not result.totals.speakers:
        return "No cohort can be judged without knowing who speaks in each row."
    if not judged:
        return "There are too few speakers to judge any cohort."
    if not worse:
        return f"No cohort is shown to be worse served, of {len(judged):,} with enough speakers."
    how = "does worse for" if result.overall else "is less confident on"
    return f"The recogniser {how} {counted(len(worse), 'cohort')} of speakers."


def findings(result: Audit) -> Iterator[str]:
    judged, worse = result.judged, result.worse
    yield from (finding(result, cohort) for cohort in worse[:_NAMED_FINDINGS])
    yield from (line for cohort in worse[:1] if (line := _made_of(cohort)))
    if judged and not worse:
        yield f"That is no proof of equality. The largest gap: {finding(result, judged[0])}"
    if count := result.failures.get(WRONG_LANGUAGE):
        yield _in_wrong_language(count, judged)
    turning = [cohort for cohort in result.cohorts if cohort.verdict_without_runaways]
    for cohort in turning[:_NAMED_FINDINGS]:
        yield (
            f"The verdict on {cohort.name} turns on a few runaway outputs, far longer than the "
            f"speech. With their errors capped, it is '{cohort.verdict_without_runaways}'."
        )
    lost = len(result.ledger) / (len(result.ledger) + result.totals.utterances)
    thinned = [cohort for cohort in result.cohorts if cohort.lost_share > lost + _LOST_MORE]
    for cohort in sorted(thinned, key=lambda cohort: -cohort.lost_share)[:_NAMED_FINDINGS]:
        yield (
            f"Take care: {cohort.lost_share:.0%} of the utterances of {cohort.name} were left out "
            f"({', '.join(cohort.left_out)}), against {lost:.0%} overall."
        )
    if any(cohort.transcribe_next for cohort in result.cohorts):
        yield (
            "Nothing could be scored, so this rests on confidence alone. To confirm it by WER, "
            f"transcribe the clips in {TO_TRANSCRIBE}."
        )


def _made_of(cohort: Cohort) -> str | None:
    errors = cohort.description.typical_errors if cohort.description else ()
    shares = [
        f"{confusion(each['reference'], each['hypothesis'])} ({each['share_of_gap']:.0%})"
        for each in errors[:_NAMED_FINDINGS]
        if (each["share_of_gap"] or 0) >= _NOTABLE_SHARE
    ]
    return f"Largest shares of the gap for {cohort.name}: {', '.join(shares)}." if shares else None


def _in_wrong_language(count: int, cohorts: Sequence[Cohort]) -> str:
    shares = [
        (each, cohort.name)
        for cohort in cohorts
        for each in cohort.failures
        if each.name == WRONG_LANGUAGE and each.cohort > 2 * each.rest
    ]
    text = f"{counted(count, 'output')} came in the wrong language or script"
    if not shares:
        return f"{text}."
    most, name = max(shares, key=lambda each: each[0].cohort)
    return f"{text}: {rate(most.cohort)} of those for {name}, and {rate(most.rest)} of the others."


def finding(result: Audit, cohort: Cohort) -> str:
    gap = cohort.judged_gap
    held_out = ", held out from the search" if cohort.held_out else ""
    if cohort.counted_in != SPEAKER:
        held_out = f" in {counted(cohort.units, cohort.counted_in)}{held_out}"
    size = "" if gap.value is None else f", a gap of {change(gap.value)} (95% interval {span(gap)})"
    within = ""
    if cohort.within_speaker_gap is not None:
        within = f" Comparing speakers with themselves, it is {change(cohort.within_speaker_gap)}."
    return (
        f"{cohort.name} ({counted(cohort.speakers, 'speaker')}{held_out}) has a {measure(result)} "
        f"of {level(cohort)} against {level(cohort, of_rest=True)} for everyone else{size}.{within}"
    )


def overall(result: Audit) -> Iterator[str]:
    totals = result.totals
    figure = rate(totals.wer if result.overall else totals.confidence)
    who = f" from {counted(totals.speakers, 'speaker')}" if totals.speakers else ""
    utterances = counted(totals.utterances, "utterance")
    yield f"Overall {measure(result)} is {figure}, over {utterances}{who}."
    if worst := result.worst_cohort:
        yield f"The highest in a cohort is {rate(worst.wer)}."
    if result.gini is not None:
        yield f"The Gini coefficient over speakers is {result.gini:.2f}."
    if (correlation := result.confidence_wer_correlation) is not None:
        yield f"Confidence {tracking(correlation)}."
    if result.overall and result.overall.silent:
        yield f"References without words, scored as silence: {result.overall.silent:,}."


def tracking(correlation: float) -> str:
    how = "tracks" if correlation <= _TRACKS_WER else "is a poor guide to"
    return f"{how} speakers' WER (rank correlation {correlation:.2f})"
