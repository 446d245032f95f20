"""Short ways to score a few texts."""

import polars as pl

from fairhear.scoring.score import score_table


def table_of(references, hypotheses, **columns):
    if isinstance(references, str):
        references, hypotheses = [references], [hypotheses]
    texts = {"text": references, "hypothesis": hypotheses}
    table = pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String))
    return table.with_columns(id=pl.format("u{}", pl.int_range(pl.len())), **columns)


def scored(references, hypotheses, **options):
    return score_table(table_of(references, hypotheses), **options)


def counts(reference, hypothesis, **options):
    """Words, substitutions, deletions and insertions."""
    score = scored(reference, hypothesis, **options)
    return score.words, score.substitutions, score.deletions, score.insertions
