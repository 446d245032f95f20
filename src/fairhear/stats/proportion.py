"""An interval for a share of events, such as the keywords missed, that counts speakers."""

import numpy as np
from scipy import special

from fairhear.stats.ratio import ALPHA, FEWEST_SPEAKERS, Side


def share_interval(side: Side) -> tuple[float, float] | None:
    """Clopper and Pearson's, on as many independent trials as would vary as much.

    The method is Korn and Graubard's, with a jackknife for the variance.
    """
    events, trials = (each[side.exposure > 0] for each in (side.events, side.exposure))
    if len(trials) < FEWEST_SPEAKERS:
        return None
    share, size = events.sum() / trials.sum(), trials.sum()
    left_out = (events.sum() - events) / (size - trials)
    if variance := (len(trials) - 1) * np.var(left_out):
        size = min(size, share * (1 - share) / variance)
    level, freedom = 1 - ALPHA / 2, (len(trials) + side.effective_speakers) / 2 - 1
    size *= (special.ndtri(level) / special.stdtrit(freedom, level)) ** 2
    hits, misses = size * share, size * (1 - share)
    return (
        float(special.betaincinv(hits, misses + 1, 1 - level)) if hits else 0.0,
        float(special.betaincinv(hits + 1, misses, level)) if misses else 1.0,
    )
