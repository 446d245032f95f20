"""How much of each side of a cohort was scored, and why the rest was not."""

from collections.abc import Sequence

import polars as pl

from fairhear.cohorts.files import seen_speakers
from fairhear.cohorts.gate.outcomes import Coverage
from fairhear.cohorts.rules import Rule
from fairhear.ledger import Ledger
from fairhear.notes import Note
from fairhear.table import SIDES


def coverage_of(rule: Rule, member: pl.Series, corpus: pl.DataFrame, ledger: Ledger) -> Coverage:
    rows = corpus.with_columns(side=side_names(member))
    scored = rows.join(ledger.rows, on="id", how="anti")
    unknown = scored.group_by("speaker").agg((pl.col("side") == "unknown").all())["side"].sum()
    seen = len(seen_speakers(rule, scored))
    return Coverage(rule, int(unknown), seen, losses_by_side(rows, ledger))


def side_names(member: pl.Series) -> pl.Series:
    return member.replace_strict({flag: name for name, flag in SIDES.items()})


def losses_by_side(rows: pl.DataFrame, ledger: Ledger) -> dict[str, dict[str, int]]:
    """For each `side` among the rows, how many are in the ledger for each reason."""
    lost = ledger.rows.join(rows["id", "side"], on="id", maintain_order="left")
    return {
        side: Ledger(part).counts() for (side,), part in lost.group_by("side", maintain_order=True)
    }


def coverage_notes(cohorts: Sequence[Coverage]) -> list[Note]:
    return [
        Note(
            "cohort-seen-before",
            f"The cohort {cohort.rule.name} was found on {cohort.seen_before:,} of these speakers. "
            "That can flatter any new model, by regression to the mean: test on other speakers.",
        )
        for cohort in cohorts
        if cohort.seen_before
    ]
