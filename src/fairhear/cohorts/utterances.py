"""The `utterances.parquet` of a result, from which each of its figures can be worked out again."""

from collections.abc import Mapping

import polars as pl

from fairhear.cohorts.rules import LabelRule, Rule
from fairhear.corpus.columns.roles import unused_name
from fairhear.table import AUDIO_BYTES, COMMAND


def with_corpus(
    figures: pl.DataFrame, corpus: pl.DataFrame, members: Mapping[Rule, pl.Series] | None = None
) -> pl.DataFrame:
    """The figures of each `id`, then its texts and metadata. Vectors and audio stay behind.

    Each of `members` that no label spells out gets a column.
    """
    about = corpus.drop("speaker", "embedding", AUDIO_BYTES, COMMAND, strict=False)
    about = about.with_columns(
        member.alias(rule.name)
        for rule, member in (members or {}).items()
        if not isinstance(rule, LabelRule)
    )
    taken = pl.DataFrame(schema={**about.schema, **figures.schema})
    clashing = set(about.columns) & set(figures.columns) - {"id"}
    about = about.rename({name: unused_name(name, taken, "input") for name in clashing})
    return figures.join(about, on="id", how="left", maintain_order="left")
