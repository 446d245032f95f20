from itertools import combinations

import numpy as np
import pytest

from fairhear.stats.permutation import Permutations
from fairhear.stats.proportion import rate_interval
from fairhear.stats.ratio import Side, compare_rates


def sides(errors, words, inside):
    errors, words = np.asarray(errors, float), np.asarray(words, float)
    return [Side(errors * mask, words * mask, mask) for mask in (inside, ~inside)]


def skewed_speakers(random, count):
    words = np.round(random.lognormal(6, 0.7, count))
    return random.poisson(words * 0.15 * random.lognormal(0, 0.4, count)), words


def statistic(errors, words, inside):
    logs, spreads, weights = [], [], []
    for side in (inside, ~inside):
        shares, rates = words[side] / words[side].sum(), errors[side] / words[side]
        residual_of = shares[:, None] * (np.eye(side.sum()) - shares)
        logs.append(np.log(shares @ rates))
        spreads.append(
            np.sum((residual_of @ rates / (shares @ rates)) ** 2) / np.sum(residual_of**2)
        )
        weights.append(shares @ shares)
    variance = weights @ np.maximum(spreads, np.multiply(spreads[::-1], weights))
    return (logs[0] - logs[1]) / np.sqrt(variance)


def enumerated_tail(errors, words, size):
    masks = [np.isin(range(len(errors)), c) for c in combinations(range(len(errors)), size)]
    values = np.array([statistic(errors, words, mask) for mask in masks])
    return min(np.mean(values >= values[0] - 1e-9), np.mean(values <= values[0] + 1e-9))


@pytest.mark.parametrize("seed", range(4))
def test_p_value_and_bounds_match_enumeration_of_all_splits(seed):
    errors, words = (a.astype(float) for a in skewed_speakers(np.random.default_rng(seed), 12))
    rows = np.c_[errors, words]
    test = Permutations(rows[:6], rows[6:], seed)
    assert test.p_value(0.05) == pytest.approx(2 * enumerated_tail(errors, words, 6), abs=0.04)
    for bound in test.interval(0.05):
        shifted = np.r_[errors[:6] / bound, errors[6:]]
        assert enumerated_tail(shifted, words, 6) == pytest.approx(0.025, abs=0.01)


@pytest.mark.parametrize("size", [3, 10, 30])
def test_intervals_cover_a_planted_ratio(size):
    random, inside, covered = np.random.default_rng(size), np.arange(60) < size, []
    for draw in range(500):
        errors, words = skewed_speakers(random, 60)
        low, high = compare_rates(*sides(errors * (1 + inside), words, inside), seed=draw).interval
        covered.append(low <= 2 <= high)
    assert 0.925 <= np.mean(covered) <= 0.985


def test_a_cohort_that_is_nearly_all_one_speaker_raises_few_false_alarms():
    random, inside, alarms = np.random.default_rng(0), np.arange(60) < 5, []
    words = np.r_[3000, np.full(4, 40), np.full(55, 2000)]
    for draw in range(400):
        errors = random.poisson(words * 0.15 * random.lognormal(0, 0.4, 60))
        alarms.append(compare_rates(*sides(errors, words, inside), seed=draw).p_value <= 0.05)
    assert np.mean(alarms) <= 0.06


def test_swapping_the_sides_mirrors_the_result():
    cohort, rest = sides(*skewed_speakers(np.random.default_rng(0), 40), np.arange(40) < 20)
    one, other = compare_rates(cohort, rest, seed=0), compare_rates(rest, cohort, seed=0)
    assert one.p_value == other.p_value
    assert one.interval == pytest.approx([1 / bound for bound in other.interval[::-1]])


@pytest.mark.parametrize("count", [6, 25])
def test_speakers_on_both_sides_are_compared_with_themselves(count):
    random, everyone, covered, found = np.random.default_rng(0), np.ones(count, bool), [], []
    for _ in range(600):
        words = np.round(random.lognormal(7, 0.5, count))
        own = 0.15 * random.lognormal(0, 0.6, count)
        cohort, rest = (
            Side(random.poisson(words * own * k * random.lognormal(0, 0.1, count)), words, everyone)
            for k in (1.4, 1)
        )
        low, high = compare_rates(cohort, rest, seed=0).interval
        covered.append(low <= 1.4 <= high)
        found.append(low > 1)
    assert 0.925 <= np.mean(covered) <= 0.99
    assert np.mean(found) > 0.7


def test_thousands_of_speakers_keep_their_coverage():
    random, inside = np.random.default_rng(0), np.arange(6000) < 2000
    bounds = [
        compare_rates(*sides(*skewed_speakers(random, 6000), inside), seed=0).interval
        for _ in range(400)
    ]
    assert 0.92 <= np.mean([low <= 1 <= high for low, high in bounds]) <= 0.98


@pytest.mark.parametrize(("size", "total", "needed"), [(2, 60, 3), (3, 6, 5), (58, 60, 3)])
def test_too_few_speakers_get_no_interval(size, total, needed):
    errors, words = skewed_speakers(np.random.default_rng(0), total)
    ratio = compare_rates(*sides(errors, words, np.arange(total) < size), seed=0)
    assert (ratio.interval, ratio.p_value, ratio.speakers_needed) == (None, None, needed)


def test_no_errors_in_a_few_words_is_no_certainty():
    inside = np.arange(40) < 5
    ratio = compare_rates(*sides(~inside * 1, np.full(40, 10), inside), seed=0)
    assert ratio.estimate == 0
    assert ratio.interval[0] == 0 < 0.5 < ratio.interval[1]


def test_no_errors_anywhere_is_no_evidence():
    ratio = compare_rates(*sides(np.zeros(20), np.full(20, 50), np.arange(20) < 8), seed=0)
    assert (ratio.estimate, ratio.p_value) == (None, 1)


@pytest.mark.parametrize("speakers", [5, 30])
@pytest.mark.parametrize("usual", [0.01, 0.3, 1.5])
def test_the_interval_of_one_rate_covers_it_over_unequal_speakers(speakers, usual):
    random, covered, widths = np.random.default_rng(0), [], []
    for _ in range(500):
        words = random.integers(20, 400, speakers).astype(float)
        errors = random.poisson(words * usual * random.gamma(8, 1 / 8, speakers)).astype(float)
        low, high = rate_interval(Side(errors, words, words > 0))
        covered.append(low <= usual <= high)
        widths.append((high - low) / usual)
    assert (
        np.mean(covered) > 0.92
        and np.median(widths) < (5 if usual < 0.1 else 3) / speakers**0.5 * 1.5
    )
