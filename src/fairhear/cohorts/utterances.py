"""The tables beside a result, from which its figures can be worked out again and explored."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from fairhear.cohorts.embeddings import speaker_vectors
from fairhear.cohorts.rules import LabelRule, Rule
from fairhear.cohorts.searches.voice_methods import MOST_MAPPED, principal_places
from fairhear.corpus.columns.roles import unused_name
from fairhear.runtime.results_folder import Content
from fairhear.table import AUDIO_BYTES, COMMAND, has_values, speaker_is_known, speaker_numbers

VOICE_MAP, WORD_TIMES = "voice-map.parquet", "word-times.parquet"
# The name of a result's only system.
SYSTEM = "recogniser"
_FEWEST_MAPPED = 3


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


def voice_map_file(rows: pl.DataFrame) -> dict[str, Content]:
    """Speakers on a plane, from the rows' `embedding`. No file without one."""
    if not has_values(rows, "embedding"):
        return {}
    rows = rows["id", "speaker", "embedding"].filter(speaker_is_known(rows))
    names = rows["speaker"].unique().sort()
    if len(names) > MOST_MAPPED:
        names = names.sample(MOST_MAPPED, seed=0).sort()
        rows = rows.filter(pl.col("speaker").is_in(names.implode()))
    if len(names) < _FEWEST_MAPPED:
        return {}
    vectors, known = speaker_vectors(rows["embedding"], speaker_numbers(rows))
    if known.sum() < _FEWEST_MAPPED:
        return {}
    x, y = principal_places(vectors[known].astype(np.float32), 2).T
    return {VOICE_MAP: pl.DataFrame({"speaker": names.filter(known), "x": x, "y": y}).write_parquet}


def word_times_file(times: Mapping[str | None, pl.DataFrame]) -> dict[str, Content]:
    """By `system`, which is null for the reference's words. No file if none has a time."""
    table = pl.concat(
        words.select("id", "word", "start", system=pl.lit(system, pl.String))
        for system, words in times.items()
    )
    return {WORD_TIMES: table.write_parquet} if table.height else {}
