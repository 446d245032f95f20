"""Which word went with which: alignments, the readings that fit best, and common confusions."""

import numpy as np
import polars as pl

from fairhear.arrays import Indices
from fairhear.errors import InputError
from fairhear.options import check_choice
from fairhear.scoring.choices import MARKERS
from fairhear.scoring.edits import lattice
from fairhear.scoring.edits.distance import ERROR, count_edits
from fairhear.scoring.edits.tokens import Tokens, tokenize
from fairhear.scoring.figures import SIDES, label_of_words, part_unlike_figures
from fairhear.scoring.texts import all_words, map_batches

# The columns of a scored table that hold the words as they were compared.
SCORED_TEXTS = REFERENCE, HYPOTHESIS = "scored_text", "scored_hypothesis"
EDITS = pl.Series("edit", ["correct", "substitution", "deletion", "insertion"])

# Levenshtein ranks by errors, then by keeping to first readings (the reference's above all, so
# that its length seldom depends on the hypothesis), then by correct words.
_LATER_READING = 1 << 19
_COSTS = {
    "levenshtein": lattice.Costs(
        ERROR + 1, ERROR, ERROR, 3 * _LATER_READING, _LATER_READING, 0, 1 << 16
    ),
    # 4, 3 and 2, scaled to leave room for the trifle that sclite charges for taking `@`.
    "sclite": lattice.Costs(4 << 20, 3 << 20, 2 << 20, 0, 0, 1, 20_000**2),
}
# An optional word that one side omits is written on both, so that it counts as correct.
_OMITTED = "⟨{}⟩"
_NO_MARKERS = np.empty(0, np.uint64)


def edit_counts(references: Tokens, hypotheses: Tokens, ids: pl.Series, costs: str) -> Indices:
    """Rows of substitutions, deletions and insertions, with a column per utterance."""
    if costs == "levenshtein":
        return count_edits(references, hypotheses)
    steps = _steps(references, hypotheses, ids, costs)
    tally = np.bincount(steps[:, 1] * len(ids) + steps[:, 0], minlength=len(EDITS) * len(ids))
    return tally.reshape(len(EDITS), -1)[lattice.SUBSTITUTION :]


def choose_readings(rows: pl.DataFrame, costs: str) -> pl.DataFrame:
    """Both texts of each row, with each choice replaced by the reading that fits best."""
    steps = part_unlike_figures(_aligned_words(rows, costs, choices=True))
    if costs == "sclite":
        one_sided = pl.col("reference").is_null() != pl.col("hypothesis").is_null()
        omitted = pl.when(one_sided, pl.col("edit") == "correct")
        word = pl.format(_OMITTED, pl.coalesce(SIDES))
        steps = steps.with_columns(omitted.then(word).otherwise(s).alias(s) for s in SIDES)
    words = pl.col("reference", "hypothesis").drop_nulls()
    chosen = _per_row(steps, rows.height, words).select(pl.all().list.join(" ").fill_null(""))
    return chosen.rename({"reference": REFERENCE, "hypothesis": HYPOTHESIS})


def unmark_omitted(pair: pl.DataFrame, costs: str) -> pl.DataFrame:
    """The brackets around an omitted word are not among its characters."""
    if costs != "sclite":
        return pair
    return pair.select(pl.all().str.replace_all(_OMITTED.format(r"(\S+)"), "$1"))


def align(table: pl.DataFrame, *, costs: str = "levenshtein") -> pl.Series:
    """For each row of a scored table, its steps: `edit`, `reference` and `hypothesis`."""
    step = pl.struct("edit", "reference", "hypothesis").alias("alignment")

    def work(rows: pl.DataFrame) -> pl.Series:
        steps = _per_row(_aligned_words(rows, costs), rows.height, step)
        return steps.select(pl.col("alignment").fill_null([])).to_series()

    return pl.concat(map_batches(work, _scored_texts(table, costs)))


def aligned_words(table: pl.DataFrame, *, costs: str = "levenshtein") -> pl.DataFrame:
    """The steps of all rows of a scored table, end to end, each with the number of its `row`."""
    return _aligned_words(_scored_texts(table, costs), costs)


def confusions(
    table: pl.DataFrame, limit: int | None = 10, *, costs: str = "levenshtein"
) -> pl.DataFrame:
    """The commonest errors in any rows of a scored table: `edit`, both words and `count`."""
    keys = ["edit", "reference", "hypothesis"]

    def work(rows: pl.DataFrame) -> pl.DataFrame:
        steps = _aligned_words(rows.filter(pl.col(REFERENCE) != pl.col(HYPOTHESIS)), costs)
        return steps.filter(pl.col("edit") != "correct").group_by(keys).len("count")

    counts = pl.concat(map_batches(work, _scored_texts(table, costs)))
    counts = counts.group_by(keys).agg(pl.col("count").cast(pl.Int64).sum())
    return counts.sort("count", *keys, descending=[True, True, False, False]).slice(0, limit)


def _scored_texts(table: pl.DataFrame, costs: str) -> pl.DataFrame:
    check_choice("costs", costs, _COSTS)
    if not {"id", REFERENCE, HYPOTHESIS} <= set(table.columns):
        raise InputError("This table has not been scored. Pass rows of a score's `table`.")
    return table.select("id", REFERENCE, HYPOTHESIS)


def _aligned_words(rows: pl.DataFrame, costs: str, *, choices: bool = False) -> pl.DataFrame:
    sides = rows[REFERENCE], rows[HYPOTHESIS]
    steps = _steps(tokenize(sides[0]), tokenize(sides[1]), rows["id"], costs, choices=choices)
    columns = {"row": pl.Series(steps[:, 0]), "edit": EDITS.gather(steps[:, 1])}
    for side, texts, chosen in zip(SIDES, sides, steps[:, 2:].T, strict=True):
        # A null after the last word, for index -1 to find.
        words = all_words(texts).extend_constant(None, 1)
        columns[side] = words.gather(chosen)
        if choices:
            labels = label_of_words(words, chosen)
            columns |= {f"{side}_figure": labels, f"{side}_label": words.gather(labels)}
    return pl.DataFrame(columns)


def _per_row(steps: pl.DataFrame, height: int, values: pl.Expr) -> pl.DataFrame:
    """A list of `values` for each row, or null where both texts are empty."""
    rows = pl.int_range(height, eager=True).to_frame("row")
    lists = steps.set_sorted("row").group_by("row").agg(values)
    return rows.join(lists, on="row", how="left", maintain_order="left").drop("row")


def _steps(
    references: Tokens, hypotheses: Tokens, ids: pl.Series, costs: str, *, choices: bool = False
) -> Indices:
    markers = tokenize(pl.Series(MARKERS)).keys if choices else _NO_MARKERS
    steps, too_large = lattice.best_paths(references, hypotheses, markers, _COSTS[costs])
    if too_large >= 0:
        raise InputError(
            f"Utterance {ids[too_large]} is too long, and too unlike its hypothesis, to align in "
            f"{lattice.MAX_CELLS // 10**9} GB. Check that they belong together, or split them."
        )
    return steps
