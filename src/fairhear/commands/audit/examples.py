"""A few of a cohort's errors to read and to hear. They identify people, so only on request."""

from dataclasses import dataclass

import polars as pl

from fairhear.audio.excerpts import as_mp3, samples_of
from fairhear.cohorts.evidence import Evidence
from fairhear.scoring.alignment import align

_EXAMPLES = 4
_MOST_WORDS = 60


@dataclass(frozen=True)
class Example:
    id: str
    steps: list[dict[str, str | None]]
    mp3: bytes | None


def examples_of(evidence: Evidence, member: pl.Series, seed: int) -> tuple[Example, ...]:
    """Drawn at random from different speakers: the very worst would misrepresent the cohort."""
    if evidence.scored is None:
        return ()
    rows = evidence.scored.with_columns(evidence.table["speaker"]).with_row_index("row")
    wrong = rows.filter(member, pl.col("errors") > 0).sort("id")
    drawn = wrong.sample(fraction=1, shuffle=True, seed=seed)
    drawn = drawn.sort(pl.col("words") > _MOST_WORDS, maintain_order=True)
    drawn = drawn.unique("speaker", keep="first", maintain_order=True).head(_EXAMPLES)
    if drawn.is_empty():
        return ()
    return tuple(
        Example(id_, steps, as_mp3(samples_of(evidence.table.slice(row, 1))))
        for id_, row, steps in zip(drawn["id"], drawn["row"], align(drawn).to_list(), strict=True)
    )
