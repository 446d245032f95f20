"""The terminal summary of `fairhear value`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fairhear.commands.value import wording as value_wording
from fairhear.commands.value.result import Values
from fairhear.errors import first_few
from fairhear.report.terminal import ledger_lines, print_lines


def summarise(result: Values) -> None:
    print_lines(_summary(result))


def _summary(result: Values) -> Iterator[str]:
    if shared := result.shared_speakers:
        yield f"In both the corpus and the validation corpus: {first_few(shared, len(shared))}."
    yield value_wording.headline(result)
    yield from value_wording.findings(result)
    yield from ("", "Transcripts to check first (a ranking: the first may well be right):")
    for row in result.suspects.iter_rows(named=True):
        yield f"  {row['id']}  suspicion {row['suspicion']:.3f}  {_where(row)}"
    yield from value_wording.heavy_burdens(result)
    yield ""
    yield from ledger_lines(result.ledger)
    yield from (f"Validation: {line}" for line in ledger_lines(result.validation_ledger))
    yield from result.notes
    if result.out:
        yield f"Review list, {result.review.height:,} long: {Path(result.out, 'review.csv')}"
        yield f"Report: {Path(result.out, 'report.html')}"


def _where(row: dict[str, Any]) -> str:
    span = None if row["start"] is None else f"{row['start']:.2f} to {row['end']:.2f} s"
    word = row["word"] and f'near "{row["word"]}"'
    return ", ".join(filter(None, (span, word, row["left_out"])))
