"""The `utterances.parquet` of a result, from which each of its figures can be worked out again."""

import polars as pl

from fairhear.corpus.columns.roles import unused_name
from fairhear.table import AUDIO_BYTES, COMMAND


def with_corpus(figures: pl.DataFrame, corpus: pl.DataFrame) -> pl.DataFrame:
    """The figures of each `id`, then its texts and metadata. Vectors and audio stay behind."""
    about = corpus.drop("speaker", "embedding", AUDIO_BYTES, COMMAND, strict=False)
    taken = pl.DataFrame(schema={**about.schema, **figures.schema})
    clashing = set(about.columns) & set(figures.columns) - {"id"}
    about = about.rename({name: unused_name(name, taken, "input") for name in clashing})
    return figures.join(about, on="id", how="left", maintain_order="left")
