"""Intervals for one share or one rate, such as the keywords missed, that count speakers."""

import numpy as np
from scipy import special

from fairhear.stats.ratio import ALPHA, FEWEST_SPEAKERS, Side

_LEVEL = 1 - ALPHA / 2


def share_interval(side: Side) -> tuple[float, float] | None:
    """Clopper and Pearson's, on as many independent trials as would vary as much.

    The method is Korn and Graubard's, with a jackknife for the variance.
    """
    if (share := side.rate) is None or not (size := _effective_size(side, share * (1 - share))):
        return None
    hits, misses = size * share, size * (1 - share)
    return (
        float(special.betaincinv(hits, misses + 1, 1 - _LEVEL)) if hits else 0.0,
        float(special.betaincinv(hits + 1, misses, _LEVEL)) if misses else 1.0,
    )


def rate_interval(side: Side) -> tuple[float, float] | None:
    """The same for a rate that may exceed 1, as a WER can, from Poisson's exact interval."""
    if (rate := side.rate) is None or not (size := _effective_size(side, rate)):
        return None
    events = size * rate
    low = special.gammaincinv(events, 1 - _LEVEL) if events else 0.0
    return float(low / size), float(special.gammaincinv(events + 1, _LEVEL) / size)


def _effective_size(side: Side, variance_of_one: float) -> float | None:
    """None for too few speakers."""
    events, trials = (each[side.exposure > 0] for each in (side.events, side.exposure))
    if len(trials) < FEWEST_SPEAKERS:
        return None
    size = trials.sum()
    left_out = (events.sum() - events) / (size - trials)
    if variance := (len(trials) - 1) * np.var(left_out):
        size = min(size, variance_of_one / variance)
    freedom = (len(trials) + side.effective_speakers) / 2 - 1
    return float(size * (special.ndtri(_LEVEL) / special.stdtrit(freedom, _LEVEL)) ** 2)
