"""Digits on both sides match only if they mean the same, though `1-2` and `12` can sound alike.

Each number that was written in digits keeps its meanings beside its words: see `choices.figure`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np
import polars as pl

from fairhear.scoring.choices import END_FIGURE, FIGURE, meanings

SIDES = "reference", "hypothesis"
# People group the digits of a telephone or account number as they like. 500-1000 is a range.
_CODE = re.compile(r"\d+(-\d+){2,}|\d{3}-\d{3}[1-9]|(\d+-)?0\d+(-\d+)?")
_SHORTEST_CODE = 7
_MOST_MEANINGS = 256


def label_of_words(words: pl.Series, chosen: np.ndarray) -> pl.Series:
    """For each chosen word, where in `words` the label of its figure is. Null outside figures."""
    edges = words.is_in([FIGURE, END_FIGURE]).arg_true().to_numpy().astype(np.int64)
    # Figures do not nest, so a word is inside one after an odd number of edges.
    before = np.searchsorted(edges, chosen)
    inside = np.flatnonzero(before % 2)
    labels = pl.repeat(None, len(chosen), dtype=pl.Int64, eager=True)
    return labels.scatter(inside, edges[before[inside] - 1] + 1)


def part_unlike_figures(steps: pl.DataFrame) -> pl.DataFrame:
    """Where figures of different meanings were paired word for word, put back their digits."""
    unlike = pl.col("reference_label") != pl.col("hypothesis_label")
    rows = steps.filter(unlike, pl.col("edit") == "correct")["row"]
    if rows.is_empty():
        return steps
    figures = [pl.col(f"{side}_figure") for side in SIDES]
    nearby = steps.with_row_index("step").filter(
        pl.col("row").is_in(rows.implode()), pl.any_horizontal(f.is_not_null() for f in figures)
    )
    # A phrase ends where no figure on either side goes on.
    reach = pl.max_horizontal(
        pl.when(f.is_not_null()).then(pl.col("step").max().over(f)) for f in figures
    )
    starts = (pl.col("step") > reach.cum_max().shift()).fill_null(True)
    phrases = nearby.group_by(starts.cum_sum().alias("phrase")).agg(
        "step",
        *(
            pl.col(f"{side}_label").filter(pl.col(f"{side}_figure").is_first_distinct())
            for side in SIDES
        ),
        # With an error it is counted already. With words on a side, any usual reading matches.
        suspect=unlike.any() & (unlike.is_not_null() & (pl.col("edit") == "correct")).all(),
    )
    changes: list[tuple[int, str | None, str | None]] = []
    for _, places, left, right, _ in phrases.filter("suspect").iter_rows():
        ours, theirs = list(_spellings(left)), list(_spellings(right))
        if not any(_same(one, other) for one in ours for other in theirs):
            changes.append((places[0], ours[0], theirs[0]))
            changes += [(place, None, None) for place in places[1:]]
    if not changes:
        return steps
    places, *texts = zip(*changes, strict=True)
    return steps.with_columns(
        steps[side].scatter(places, pl.Series(text, dtype=pl.String))
        for side, text in zip(SIDES, texts, strict=True)
    )


def _spellings(labels: Sequence[str]) -> Iterator[str]:
    return map("-".join, islice(product(*map(meanings, labels)), _MOST_MEANINGS))


def _same(one: str, other: str) -> bool:
    digits = one.replace("-", "")
    regrouped = digits == other.replace("-", "") and len(digits) >= _SHORTEST_CODE
    return one == other or (regrouped and any(map(_CODE.fullmatch, (one, other))))
