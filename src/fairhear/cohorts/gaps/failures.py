"""Outputs that failed as a whole: empty, looping, cut off, or in another language."""

import polars as pl

from fairhear.arrays import Mask
from fairhear.cohorts.evidence import Evidence
from fairhear.scoring.alignment import HYPOTHESIS, REFERENCE
from fairhear.scoring.loops import mostly_loops
from fairhear.scoring.score import score_table
from fairhear.scoring.texts import beyond_ascii
from fairhear.scoring.wrong_language import wrong_language

KINDS = "empty output", "loops", "cut-off ends", "wrong language or script"
EMPTY, LOOPS, CUT_OFF, WRONG_LANGUAGE = KINDS
_FEWEST_INSERTED = 4
_FEWEST_CUT_OFF = 3


def failures_of(evidence: Evidence, language: str) -> dict[str, Mask]:
    """A flag for each row, for each kind of failure that the evidence can show."""
    if (scored := evidence.scored) is None:
        if "hypothesis" not in evidence.table.columns:
            return {}
        text = evidence.table["hypothesis"].str.strip_chars()
        flags = {
            EMPTY: text == "",
            LOOPS: mostly_loops(text),
            WRONG_LANGUAGE: wrong_language(text, language),
        }
    else:
        texts = evidence.table.select("text", pl.when(_may_be_foreign(scored)).then("hypothesis"))
        inserting = scored["insertions"] >= _FEWEST_INSERTED
        flags = {
            EMPTY: (scored["deletions"] == scored["words"]) & (scored["words"] > 0),
            LOOPS: mostly_loops(scored.select(pl.when(inserting).then(HYPOTHESIS)).to_series()),
            CUT_OFF: _cut_off(scored),
            WRONG_LANGUAGE: wrong_language(
                texts["hypothesis"], language, texts["text"], paired=True
            ),
        }
    known = evidence.outcome.known
    return {name: values.fill_null(False).to_numpy() & known for name, values in flags.items()}


def _may_be_foreign(scored: pl.DataFrame) -> pl.Series:
    """A quick sieve: a third of the output is wrong, or some is and it has letters beyond ASCII."""
    wrong = scored["substitutions"] + scored["insertions"]
    written = scored["words"] - scored["deletions"] + scored["insertions"]
    return (wrong > 0) & ((3 * wrong >= written) | beyond_ascii(scored[HYPOTHESIS]))


def _cut_off(scored: pl.DataFrame) -> pl.Series:
    """The last quarter or more of the reference is missing, and what came is mostly right."""
    missing = pl.col("deletions") - pl.col("insertions")
    short = scored.with_row_index("row").filter(
        missing >= _FEWEST_CUT_OFF, 4 * missing >= pl.col("words"), missing < pl.col("words")
    )
    flags = pl.repeat(False, scored.height, eager=True)
    if short.is_empty():
        return flags
    start = pl.col(REFERENCE).str.extract_all(r"\S+").list.head(pl.col("words") - missing)
    starts = short.select("id", text=start.list.join(" "), hypothesis=HYPOTHESIS)
    early = score_table(starts, normalize="none").table
    explained = early["errors"] == short.select(pl.col("errors") - missing).to_series()
    return flags.scatter(
        short["row"].filter(explained & (2 * early["errors"] <= early["words"])), True
    )
