"""What a reader must know to trust a score: its unit, and signs of a mistaken setting."""

import polars as pl

from fairhear.errors import counted
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE
from fairhear.scoring.result import Settings
from fairhear.scoring.scripts import script_notes


def describe(
    table: pl.DataFrame, scored: pl.DataFrame, settings: Settings
) -> tuple[str, list[str]]:
    """The unit of the counts, and the notes."""
    words = int(scored["words"].sum())
    unspaced = scored.filter("unspaced")["words"] if scored["unspaced"].any() else None
    unit, notes = "character" if settings.unit == "character" else "word", []

    if unspaced is not None and settings.unit != "character":
        rows = f"A script without spaces between words is in {counted(len(unspaced), 'reference')}"
        if settings.unit == "word":
            notes.append(f"{rows}, split on white space only. Unless it is segmented, use the CER.")
        else:
            share = int(unspaced.sum()) / words
            unit = "character" if share >= 0.9 else "mixed" if share >= 0.01 else "word"
            notes.append(f"{rows}. It is scored by character, and other scripts by word.")
    if settings.normalize == "default" and settings.language != "en":
        digits = [scored[side].str.contains("[0-9]") for side in (REFERENCE, HYPOTHESIS)]
        if one_sided := int((digits[0] != digits[1]).sum()):
            notes.append(
                f"Digits are on one side only in {counted(one_sided, 'utterance')}. They are "
                "spelled out for English alone, so here they count as errors."
            )
    if settings.normalize == "none" and _differ_in_case(table):
        notes.append(
            "One side is in capitals and the other is not. With no normaliser, that counts as "
            "errors: --normalize lower ignores case."
        )
    return unit, notes + script_notes(scored)


def _differ_in_case(table: pl.DataFrame) -> bool:
    samples = (
        table[side].head(100).str.head(200).str.join().item() for side in ("text", "hypothesis")
    )
    reference, hypothesis = samples
    cased = all(sample.lower() != sample.upper() for sample in (reference, hypothesis))
    return cased and bool(reference.isupper() != hypothesis.isupper())
