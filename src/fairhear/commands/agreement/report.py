"""The terminal summary of `fairhear agreement`."""

import shlex
from collections.abc import Iterator

from fairhear.commands.agreement import wording
from fairhear.commands.agreement.cohorts import CohortAgreement, Figures, Increase
from fairhear.commands.agreement.result import LISTS, OPEN, Agreement
from fairhear.commands.agreement.versions import PATTERNS
from fairhear.errors import counted
from fairhear.report.terminal import caveats, percent, print_lines
from fairhear.stats.ratio import FEWEST_SPEAKERS

_MOST_PAIRS, _OF_MANY = 10, 3


def summarise(result: Agreement) -> None:
    print_lines(_summary(result))


def _summary(result: Agreement) -> Iterator[str]:
    yield (
        f"PDR {percent(result.pdr)}  the chance that two transcribers differ, "
        f"over {counted(result.utterances, 'utterance')}"
    )
    yield f"Words {percent(result.word_disagreement)}  the share in which two transcripts differ"
    yield from _pairs(result)
    if threes := sum(result.overall.tally.patterns.values()):
        shares = ", ".join(f"{name} {percent(share)}" for name, share in result.shares.items())
        yield f"The first three transcripts of {counted(threes, 'utterance')}: {shares}"
    if result.wer is not None:
        yield f"Machine WER {percent(result.wer)}"
    for comparison in result.cohorts:
        yield from ("", *_comparison(comparison, result.overall.speakers > 0))
    if result.cohorts:
        yield from ("", "Intervals are 95%, one at a time. Verdicts allow for all of them.", "")
    yield wording.outcomes(result)
    yield from caveats(result)
    if final := result.files.get("transcripts"):
        yield f"Wrote the transcripts to {final}."
    if lists := [result.files[kind] for kind in LISTS if kind in result.files]:
        options = shlex.join(word for each in lists for word in ("--adjudicated", each))
        yield "Until the open ones are settled, a WER on it leaves out the hardest utterances."
        yield f"Fill in choice or text in {' and '.join(lists)}, then run again adding {options}"
    elif result.outcomes[OPEN]:
        yield "Add --out FOLDER for the transcripts, and a list of the open ones to adjudicate."
    if page := result.files.get("report"):
        yield f"Report: {page}"
    yield "|".join(f"{name}={result.settings[name]}" for name in ("normalize", "language", "seed"))


def _pairs(result: Agreement) -> Iterator[str]:
    if result.pairs.height > _MOST_PAIRS:
        yield f"  There are {result.pairs.height:,} pairs of transcribers. These share the most:"
    shown = result.pairs.head(_MOST_PAIRS if result.pairs.height <= _MOST_PAIRS else _OF_MANY)
    for pair in shown.iter_rows(named=True):
        yield (
            f"  {percent(pair['word_disagreement']):>7}  {pair['first']} and {pair['second']}, "
            f"over {counted(pair['utterances'], 'utterance')}"
        )


def _comparison(comparison: CohortAgreement, has_speakers: bool) -> Iterator[str]:
    rates = [*PATTERNS, "PDR", "words", *(["WER"] if comparison.wer_gap else [])]
    yield comparison.name
    yield f"{'speakers':>25}{'utterances':>12}{''.join(f'{name:>8}' for name in rates)}"
    yield _row("cohort", comparison.cohort, len(rates))
    yield _row("everyone else", comparison.rest, len(rates))
    yield f"  PDR {_increase(comparison.pdr_increase, has_speakers)}"
    yield f"  Words {_increase(comparison.word_increase, has_speakers)}"
    if comparison.wer_gap:
        yield f"  WER {_increase(comparison.wer_gap, has_speakers)}"
    if comparison.unknown:
        yield f"  Of unknown cohort: {counted(comparison.unknown, 'utterance')}."


def _row(name: str, group: Figures, columns: int) -> str:
    rates = [*group.tally.shares.values(), group.tally.pdr, group.word_disagreement, group.wer][
        :columns
    ]
    cells = "".join(f"{'-':>8}" if rate is None else f"{rate:>8.1%}" for rate in rates)
    return f"  {name:<13}{group.speakers:>10,}{group.tally.utterances:>12,}{cells}"


def _increase(increase: Increase, has_speakers: bool) -> str:
    size = "undefined" if increase.estimate is None else f"{increase.estimate:+.1%}"
    if not has_speakers:
        return f"{size}: no verdict, as speakers are not given"
    if increase.interval is None:
        needed = counted(increase.ratio.speakers_needed or FEWEST_SPEAKERS, increase.counted_in)
        return f"{size}: {increase.judged.verdict}; the cohort and everyone else each need {needed}"
    low, high = ("no limit" if end is None else f"{end:+.1%}" for end in increase.interval)
    return f"{size} ({low} to {high}): {increase.judged.verdict}"
