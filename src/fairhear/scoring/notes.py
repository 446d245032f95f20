"""What a reader must know to trust a score: its unit, and signs of a mistaken setting."""

import polars as pl

from fairhear.errors import counted
from fairhear.notes import Note
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE
from fairhear.scoring.normalize.fillers import FILLERS
from fairhear.scoring.result import Settings
from fairhear.scoring.scripts import script_notes


def describe(
    table: pl.DataFrame, scored: pl.DataFrame, settings: Settings
) -> tuple[str, list[Note]]:
    """The unit of the counts, and the notes."""
    unit, notes = "character" if settings.unit == "character" else "word", []
    if settings.unit != "character" and scored["unspaced"].any():
        unspaced = scored["words"].filter(scored["unspaced"])
        rows = f"A script without spaces between words is in {counted(len(unspaced), 'reference')}"
        if settings.unit == "word":
            text = f"{rows}, split on white space only. Unless it is segmented, use the CER."
            notes.append(Note("unspaced-by-word", text))
        else:
            share = int(unspaced.sum()) / int(scored["words"].sum())
            unit = "character" if share >= 0.9 else "mixed" if share >= 0.01 else "word"
            text = f"{rows}. It is scored by character, and other scripts by word."
            notes.append(Note("unspaced-by-character", text))
    if settings.normalize == "default" and settings.language != "en":
        digits = [scored[side].str.contains("[0-9]") for side in (REFERENCE, HYPOTHESIS)]
        if one_sided := int((digits[0] != digits[1]).sum()):
            text = (
                f"Digits are in only one of the two texts in {counted(one_sided, 'utterance')}. "
                "They are spelled out for English alone, so here they count as errors."
            )
            notes.append(Note("digits-in-one-text", text))
    if settings.normalize == "none" and _differ_in_case(table):
        text = (
            "Only one of the reference and the hypothesis is in capitals. With no normaliser, "
            "that counts as errors: --normalize lower ignores case."
        )
        notes.append(Note("case-differs", text))
    if not settings.fillers:
        fillers = ", ".join(FILLERS[settings.language].split())
        text = f"The fillers of the language {settings.language} were left out: {fillers}."
        notes.append(Note("fillers-left-out", text))
    return unit, notes + script_notes(scored)


def _differ_in_case(table: pl.DataFrame) -> bool:
    reference, hypothesis = (
        table[side].head(100).str.head(200).str.join().item() for side in ("text", "hypothesis")
    )
    cased = all(sample.lower() != sample.upper() for sample in (reference, hypothesis))
    return cased and bool(reference.isupper() != hypothesis.isupper())
