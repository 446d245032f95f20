"""Which clips to transcribe, so that WER can confirm what confidence suggests."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from fairhear.cohorts.evidence import Evidence
from fairhear.table import speaker_numbers

_SPEAKERS_EACH_SIDE = 30
_CLIPS_EACH_SPEAKER = 5


def clips_to_transcribe(
    evidence: Evidence, members: Sequence[pl.Series], seed: int
) -> list[tuple[str, ...]]:
    """Random clips of random speakers from both sides: the least confident would inflate the gap.

    All cohorts draw in one order, so that they share as many clips as they can.
    """
    outcome, random = evidence.outcome, np.random.default_rng([seed, 3])
    id_rank = evidence.table["id"].rank("ordinal").to_numpy() - 1
    speakers = speaker_numbers(evidence.table)
    rows = evidence.table.select("id").with_columns(
        speaker=pl.Series(random.permutation(speakers.max() + 1)[speakers]),
        clip=pl.Series(random.permutation(len(id_rank))[id_rank]),
    )
    chosen = []
    for member in members:
        known = rows.with_columns(side=member).filter(outcome.known).drop_nulls()
        drawn = known.filter(
            pl.col("speaker").rank("dense").over("side") <= _SPEAKERS_EACH_SIDE,
            pl.col("clip").rank().over("side", "speaker") <= _CLIPS_EACH_SPEAKER,
        )
        chosen.append(tuple(drawn["id"].sort()))
    return chosen
