"""A studentised permutation test of a log rate ratio over speakers, inverted for the interval."""

import math

import numpy as np
from numba import njit

from fairhear.arrays import Floats

_DRAWS = 3999
_MOST_DRAWS = 400_000
_FARTHEST_SHIFT = 12.0
_MOST_SECANTS = 12
# How often each column of `moments` holds the events, and so how it grows when they are scaled.
_POWERS = np.array([1, 0, 2, 1, 0, 0])[:, None]
# Permuting assumes that both sides spread alike. When the smaller spreads more, its few speakers
# often miss the rare very bad one, so a claim that it is lower needs far more margin than a
# claim that it is higher. Set by simulation: see docs/methods/statistics.md.
_MARGIN_LOWER, _MARGIN_HIGHER = 3.0, 0.3


def moments(events: Floats, exposure: Floats) -> Floats:
    """Per speaker, what a side's rate and its variance are sums of."""
    return np.stack([events, exposure, events**2, events * exposure, exposure**2, exposure**3])


def studentised(one: Floats, other: Floats) -> tuple[Floats, Floats]:
    """The log ratio of rates and its standard error, from each side's summed `moments`."""
    first, first_spread, first_weight = _side(one)
    second, second_spread, second_weight = _side(other)
    # A side that is nearly all one speaker shows no spread of its own, so it borrows the other's.
    variance = first_weight * np.maximum(first_spread, second_spread * first_weight)
    variance += second_weight * np.maximum(second_spread, first_spread * second_weight)
    return first - second, np.sqrt(variance + 1e-12)


def _side(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """The log rate, the relative variance between speakers, and one over their effective number."""
    events, exposure, squares = (np.maximum(sums[index], 1e-12) for index in (0, 1, 4))
    rate, weight = events / exposure, squares / exposure**2
    residual = np.maximum(sums[2] / rate**2 - 2 * sums[3] / rate + squares, 0)
    # A speaker with many words pulls the rate towards their own, which hides their residual.
    expected = squares * (1 + weight) - 2 * sums[5] / exposure
    return np.log(rate), residual / np.maximum(expected, 1e-9 * squares), weight


class Permutations:
    """Each side is a row of events and exposure per speaker.

    The draws are kept as sums, split by the side that each drawn speaker came from. Testing
    another true ratio then only rescales those sums, which makes the inversion cheap.
    """

    def __init__(self, cohort: Floats, rest: Floats, seed: int) -> None:
        # Ties in size are settled by content, so that swapping the sides mirrors the result.
        self._flipped = (len(cohort), cohort.tobytes()) > (len(rest), rest.tobytes())
        small, large = (rest, cohort) if self._flipped else (cohort, rest)
        self._size = len(small)
        self._random = np.random.default_rng(seed)
        events, exposure = np.concatenate([small, large]).T
        self._rows = moments(events, exposure)
        self._small = self._rows[:, : len(small)].sum(axis=1, keepdims=True)
        self._large = self._rows[:, len(small) :].sum(axis=1, keepdims=True)
        centre, error = studentised(self._small, self._large)
        self._centre, self._error = centre.item(), error.item()
        self._drawn = self._draw(self._rows, _DRAWS)

        # Between sides of equal size the skews cancel, and no margin is needed.
        imbalance = (1 - len(small) / len(large)) ** 2
        caution = self._spread_rank(events, exposure) * imbalance / math.sqrt(len(small))
        self._margins = 1 + _MARGIN_LOWER * caution, 1 + _MARGIN_HIGHER * caution

    def p_value(self, finest: float) -> float:
        """Two-sided, as twice the nearer tail."""
        higher = self._centre > 0
        observed = abs(self._centre) / self._error / self._margins[higher]

        def tail(drawn: Floats) -> float:
            null = self._statistics(drawn, 0.0) * (1 if higher else -1)
            return (1 + np.count_nonzero(null >= observed * (1 - 1e-9))) / (1 + len(null))

        share = tail(self._drawn)
        wanted = min(round(40 / finest), _MOST_DRAWS)
        if share * _DRAWS < 20 and wanted > _DRAWS:
            share = tail(self._draw(self._rows, wanted))
        return min(1.0, 2 * float(share))

    def interval(self, alpha: float) -> tuple[float, float]:
        low, high = self._bound(-1, alpha), self._bound(1, alpha)
        return (
            (math.exp(-high), math.exp(-low)) if self._flipped else (math.exp(low), math.exp(high))
        )

    def _bound(self, direction: int, alpha: float) -> float:
        """The log ratio, below or above the estimate, at which the test starts to reject."""
        rank = round(alpha / 2 * (_DRAWS + 1)) - 1
        step = self._error * self._margins[direction < 0]

        def excess(distance: float) -> float:
            """How far past the critical value the statistic is, at this distance."""
            null = direction * self._statistics(self._drawn, self._centre + direction * distance)
            return float(distance / step + np.partition(null, rank)[rank] * (1 + 1e-6))

        near, far = (0.0, -2.0), (2.5 * step, excess(2.5 * step))
        while far[1] <= 0:
            if far[0] > _FARTHEST_SHIFT:
                return self._centre + direction * _FARTHEST_SHIFT
            near, far = far, (1.5 * far[0], excess(1.5 * far[0]))
        # The excess is nearly a straight line, so a few secants find its zero.
        for _ in range(_MOST_SECANTS):
            distance = far[0] - far[1] * (far[0] - near[0]) / (far[1] - near[1])
            if abs(found := excess(distance)) < 0.01:
                break
            near, far = (near, (distance, found)) if found > 0 else ((distance, found), far)
        return self._centre + direction * distance

    def _statistics(self, drawn: Floats, shift: float) -> Floats:
        """Each draw's statistic once the smaller side's events are divided by exp(shift)."""
        scale = np.exp(-shift * _POWERS)
        from_small, from_large = drawn
        one = scale * from_small + from_large
        other = scale * (self._small - from_small) + (self._large - from_large)
        difference, error = studentised(one, other)
        return difference / error

    def _spread_rank(self, events: Floats, exposure: Floats) -> float:
        """The share of random groups whose speakers differ less than the smaller side's do."""
        size = self._size
        rates = events / np.maximum(exposure, 1e-12)
        rates[:size] /= math.exp(self._centre)
        # A rate from a few words says little about its speaker.
        weights = exposure / (exposure + 0.1 * np.median(exposure) + 1e-12)
        rows = np.stack([weights, weights * rates, weights * rates**2])
        sums = np.c_[rows[:, :size].sum(axis=1), self._draw(rows, 500).sum(axis=0)]
        spread = sums[2] * sums[0] / np.maximum(sums[1] ** 2, 1e-300)
        return float(np.mean(spread[1:] < spread[0]))

    def _draw(self, rows: Floats, draws: int) -> Floats:
        return _drawn_sums(np.ascontiguousarray(rows.T), self._size, draws, self._random)


@njit(cache=True, nogil=True)
def _drawn_sums(rows: Floats, size: int, draws: int, random: np.random.Generator) -> Floats:
    """Sums over random sets of `size` rows: of those among the first `size`, and of the others."""
    total, columns = rows.shape
    order = np.arange(total)
    sums = np.zeros((2, columns, draws))
    running = np.zeros((2, columns))
    for draw in range(draws):
        running[:] = 0
        for place in range(size):
            pick = place + int(random.random() * (total - place))
            row = order[pick]
            order[pick], order[place] = order[place], row
            for column in range(columns):
                running[int(row >= size), column] += rows[row, column]
        sums[:, :, draw] = running
    return sums
