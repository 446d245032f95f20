"""The terminal summary of `fairhear score`."""

from collections.abc import Iterator

import polars as pl
from rich.cells import cell_len, set_cell_size

from fairhear.commands.score.result import ScoreWithTerms
from fairhear.errors import counted, printable
from fairhear.report.terminal import caveats, percent, plain_console, print_lines
from fairhear.report.terms import term_lines
from fairhear.scoring.result import Score

_UNITS = {"word": "word", "character": "character", "mixed": "mixed unit"}
_MARKS = {"correct": "", "substitution": "S", "deletion": "D", "insertion": "I"}


def summarise(result: Score) -> None:
    console = plain_console()
    if result.aligned:
        for row in result.table.filter(pl.col("errors") > 0).iter_rows(named=True):
            heading = f"{row['id']}: {counted(row['errors'], 'error')} in {row['words']:,}"
            lines = [heading, *_alignment(row["alignment"], console.width), ""]
            print("\n".join(map(printable, lines)), file=console.file)
    print_lines(_summary(result))


def _summary(result: Score) -> Iterator[str]:
    characters, character_errors = result.character_counts.sum().row(0)
    units = counted(result.words, _UNITS[result.unit])
    yield (
        f"WER {percent(result.wer)}  {counted(result.errors, 'error')} in {units}: "
        f"{counted(result.substitutions, 'substitution')}, "
        f"{counted(result.deletions, 'deletion')}, {counted(result.insertions, 'insertion')}"
    )
    yield (
        f"CER {percent(result.cer)}  {counted(character_errors, 'error')} in "
        f"{counted(characters, 'character')}"
    )
    silent = f", {result.silent:,} with no words in the reference" if result.silent else ""
    yield f"Scored {counted(result.utterances, 'utterance')}{silent}."
    if isinstance(result, ScoreWithTerms):
        yield from term_lines(result.terms)
    yield from caveats(result)
    if result.confusions is not None and result.confusions.height:
        yield from ("", "Commonest errors")
        for edit, reference, hypothesis, count in result.confusions.iter_rows():
            words = " -> ".join(word for word in (reference, hypothesis) if word is not None)
            yield f"{count:>8,}  {edit:<12}  {words}"
        yield ""
    yield result.settings.signature


def _alignment(steps: list[dict[str, str | None]], width: int) -> Iterator[str]:
    """The reference above the hypothesis above the edits, wrapped to the terminal."""
    labels = ("  ref", "  hyp", "     ")
    lines, used = labels, len(labels[0])
    for step in steps:
        cells = (step["reference"] or "*", step["hypothesis"] or "*", _MARKS[str(step["edit"])])
        size = max(map(cell_len, cells))
        if used + 1 + size > width and lines != labels:
            yield from map(str.rstrip, lines)
            lines, used = labels, len(labels[0])
        top, middle, bottom = (set_cell_size(cell, size) for cell in cells)
        lines = (f"{lines[0]} {top}", f"{lines[1]} {middle}", f"{lines[2]} {bottom}")
        used += 1 + size
    yield from map(str.rstrip, lines)
