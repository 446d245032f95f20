"""Setting speakers aside, from the cohort and from everyone else alike."""

import numpy as np
import polars as pl

from fairhear.arrays import Indices
from fairhear.cohorts.units import Units
from fairhear.corpus.overlap.leakage import with_one_name_each
from fairhear.table import speaker_numbers

# With fewer, holding out whole recordings would leave too little to choose from.
_FEWEST_RECORDINGS = 20


def hold_out(
    table: pl.DataFrame, member: pl.Series | None, share: float, fewest: int, seed: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows kept, and those set aside: `share` of each side's speakers, or else `fewest`.

    Each side keeps at least one. Speakers who share a recording go together.
    """
    if table.is_empty():
        return table, table
    groups = _groups(with_one_name_each(table))
    inside = np.zeros(table.height) if member is None else member.fill_null(False).to_numpy()
    is_cohort = np.bincount(groups, inside) > np.bincount(groups) / 2
    # A cohort of utterances, such as noisy ones, may be most of nobody's speech.
    if not is_cohort.any():
        is_cohort = np.bincount(groups, inside) > 0
    order = np.random.default_rng(seed).permutation(len(is_cohort))
    held = []
    for side in (order[is_cohort[order]], order[~is_cohort[order]]):
        held += list(side[: min(max(round(share * len(side)), fewest), len(side) - 1)])
    is_held = np.isin(groups, held)
    return table.filter(~is_held), table.filter(is_held)


def _groups(table: pl.DataFrame) -> Indices:
    """A number for each row, from 0 up, that does not depend on the rows' order."""
    speakers = speaker_numbers(table)
    units = Units.of(table)
    recordings = units.blocks(units.held_out_whole(table, ()))[units.speakers.numbers]
    numbers = np.unique(recordings, return_inverse=True)[1]
    is_shared = _FEWEST_RECORDINGS <= numbers.max() + 1 < speakers.max() + 1
    return numbers if is_shared and units.has_speaker.all() else speakers
